package tools

import (
	"context"
	"strconv"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	maxNesting    = 16 // of elements that mark every line in them
	maxSpan       = 1000
	maxGridGrowth = 20 // how many cells of Markdown a table may make for each of its own
)

// toMarkdown converts a page, with its links resolved against the address.
func toMarkdown(ctx context.Context, page, address string) (string, error) {
	doc, err := html.Parse(strings.NewReader(page))
	if err != nil {
		return "", err
	}
	tame(doc, 0)
	tables := table.NewTablePlugin(table.WithNewlineBehavior(table.NewlineBehaviorPreserve), table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal))
	conv := converter.NewConverter(
		converter.WithPlugins(base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), tables),
		converter.WithEscapeMode(converter.EscapeModeDisabled), // nothing renders this, and escaping takes quadratic time
	)
	// The cells of a table that Markdown cannot hold would run together, 1 and 2 into 12.
	for _, cell := range []string{"td", "th"} {
		conv.Register.TagType(cell, converter.TagTypeBlock, converter.PriorityStandard)
	}
	text, err := conv.ConvertNode(doc, converter.WithContext(ctx), converter.WithDomain(address))
	return string(text), err
}

// tame rewrites what would cost far more as Markdown than it tells. The converter has no limits: one
// cell that spans a million rows and columns would take all memory.
func tame(n *html.Node, nesting int) {
	plain := false
	switch n.DataAtom {
	case atom.Blockquote, atom.Ul, atom.Ol, atom.A, atom.B, atom.Strong, atom.I, atom.Em,
		atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		nesting++
		plain = nesting > maxNesting
	case atom.Table:
		if plain = !fitsGrid(n); !plain {
			escapeBars(n)
		}
	default:
	}
	if plain {
		n.DataAtom, n.Data = atom.Div, "div"
	}
	for i, attr := range n.Attr {
		if (attr.Key == "src" || attr.Key == "href") && strings.HasPrefix(attr.Val, "data:") {
			n.Attr[i].Val, _, _ = strings.Cut(attr.Val, ",")
		}
	}
	for child := range n.ChildNodes() {
		tame(child, nesting)
	}
}

func escapeBars(table *html.Node) {
	for n := range table.Descendants() {
		if n.Type == html.TextNode {
			n.Data = strings.ReplaceAll(n.Data, "|", `\|`)
		}
	}
}

// fitsGrid reports whether a table stays near its own size once spans and short rows are filled in.
func fitsGrid(table *html.Node) bool {
	var cells, rows, height, width int
	covered := map[int]int{} // columns, by row
	for n := range table.Descendants() {
		switch n.DataAtom {
		case atom.Table:
			return false // Markdown has no tables in tables
		case atom.Tr:
			rows++
			height = max(height, rows)
		case atom.Td, atom.Th:
			cells++
			down, across := span(n, "rowspan"), span(n, "colspan")
			if down > maxSpan || across > maxSpan {
				return false
			}
			for row := rows; row < rows+down; row++ {
				covered[row] += across
				height, width = max(height, row), max(width, covered[row])
			}
			if width > maxSpan {
				return false
			}
		default:
		}
	}
	return height*width <= cells*maxGridGrowth
}

func span(cell *html.Node, name string) int {
	for _, attr := range cell.Attr {
		if n, err := strconv.Atoi(attr.Val); attr.Key == name && err == nil {
			return max(n, 1)
		}
	}
	return 1
}

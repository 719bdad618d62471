package terminal

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Table prints and aligns rows of any text.
func (s *Stream) Table(rows [][]string) error {
	table := tabwriter.NewWriter(s, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = Line(row[i])
		}
		if _, err := fmt.Fprintln(table, strings.Join(row, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}

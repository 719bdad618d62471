package main

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// results are the tables of a run. Tables, rows and columns are in the order in which they came.
type results struct {
	mu     sync.Mutex
	tables []*table
}

type table struct {
	heading
	rows, columns []string
	cells         map[[2]string][]float64 // a figure from each round
}

// heading names a table, and the unit of its figures.
type heading struct{ title, unit string }

func (r *results) add(h heading, row, column string, value float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.tables, func(t *table) bool { return t.heading == h })
	if i < 0 {
		i, r.tables = len(r.tables), append(r.tables, &table{heading: h, cells: map[[2]string][]float64{}})
	}
	t := r.tables[i]
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	if !slices.Contains(t.columns, column) {
		t.columns = append(t.columns, column)
	}
	cell := [2]string{row, column}
	t.cells[cell] = append(t.cells[cell], value)
}

func (r *results) String() string {
	var page strings.Builder
	for _, t := range r.tables {
		page.WriteString(t.title + ":\n\n" + t.String() + "\n")
	}
	return page.String()
}

func (t *table) String() string {
	lines := []string{
		"| " + t.unit + " | " + strings.Join(t.columns, " | ") + " |",
		"| --- |" + strings.Repeat(" ---: |", len(t.columns)),
	}
	for _, row := range t.rows {
		line := "| " + row + " |"
		for _, column := range t.columns {
			if values, ok := t.cells[[2]string{row, column}]; ok {
				line += " " + figure(median(values))
			}
			line += " |"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n") + "\n"
}

// figure leaves out the digits that are noise.
func figure(value float64) string {
	if value < 20 && value != math.Trunc(value) {
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return number(int(math.Round(value)))
}

// number writes a count with commas.
func number(n int) string { return message.NewPrinter(language.English).Sprint(n) }

func median(samples []float64) float64 { return quantile(samples, 0.5) }

func quantile(samples []float64, share float64) float64 {
	return slices.Sorted(slices.Values(samples))[int(share*float64(len(samples)))]
}

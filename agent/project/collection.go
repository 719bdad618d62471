package project

import (
	"maps"
	"slices"
)

// collection gathers skills or profiles. Of two with one name, the first wins.
type collection[V any] struct {
	byName   map[string]V
	problems []string
}

// add takes what was read from a file, or why that failed.
func (c *collection[V]) add(path, name string, value V, err error) {
	if c.byName == nil {
		c.byName = map[string]V{}
	}
	if err != nil {
		c.problems = append(c.problems, skipped(path, err))
	} else if _, taken := c.byName[name]; !taken {
		c.byName[name] = value
	}
}

func (c *collection[V]) sorted() (values []V) {
	for _, name := range slices.Sorted(maps.Keys(c.byName)) {
		values = append(values, c.byName[name])
	}
	return values
}

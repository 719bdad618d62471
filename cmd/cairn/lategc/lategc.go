// Package lategc lets the heap grow further while the program starts. Collecting while libraries
// set themselves up frees little, and slows every start.
//
// It is a package of its own because Go initialises packages in order of their paths, as far as
// imports allow. So it runs before the libraries do, which code in main cannot.
package lategc

import (
	"runtime/debug"
	"time"
)

func init() {
	usual := debug.SetGCPercent(400)
	time.AfterFunc(100*time.Millisecond, func() { debug.SetGCPercent(usual) })
}

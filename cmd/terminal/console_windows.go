package terminal

import (
	"os"

	"golang.org/x/sys/windows"
)

const keyboardDevice = "CONIN$"

func flushInput(f *os.File) error { return windows.FlushConsoleInputBuffer(windows.Handle(f.Fd())) }

// enableEscapes asks the console to interpret escape sequences, which old ones cannot.
func enableEscapes(f *os.File) bool {
	console := windows.Handle(f.Fd())
	var mode uint32
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

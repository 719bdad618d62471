package cmd

import (
	"cmp"
	"io"
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"cairn/agent/model"
	"cairn/cmd/terminal"
)

// newLogger logs to stderr, where editors collect it. Stdout belongs to the protocol or the answer.
func (a *app) newLogger() (*zap.Logger, error) {
	level, err := zapcore.ParseLevel(cmp.Or(os.Getenv("CAIRN_LOG"), "warn"))
	if err != nil {
		return nil, usagef("CAIRN_LOG must be debug, info, warn or error")
	}
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	return zap.New(zapcore.NewCore(encoder, zapcore.AddSync(logWriter{a}), level)), nil
}

// logWriter gets one whole entry in each write.
type logWriter struct{ *app }

func (w logWriter) Write(entry []byte) (int, error) {
	_, err := io.WriteString(w.console.Err, terminal.Safe(w.redact(string(entry))))
	return len(entry), err
}

func (a *app) redact(text string) string {
	if a.home == nil {
		return text
	}
	return model.Redact(text, a.home.Keys())
}

package cmd

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"cairn/agent/model"
	"cairn/agent/model/providers"
)

// probe asks a model for one word, without retrying, and returns its full name.
func probe(ctx context.Context, set *providers.Set, name string) (string, error) {
	set.Discover(ctx)
	client, err := set.Open(name)
	if err != nil {
		return "", err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	slow := time.AfterFunc(time.Minute, func() { stop(errors.New("the model gave no answer within a minute")) })
	defer slow.Stop()
	question := &model.Message{Role: model.User, Parts: []model.Part{{Kind: model.Text, Text: "Reply with the word OK."}}}
	_, err = client.Stream(ctx, &model.Request{Messages: []*model.Message{question}, MaxOutput: 64}, func(d model.Delta) {
		// A retry that adapts the request to the server is let through; one that waits is not.
		if reason, _, waits := strings.Cut(d.Text, " Retrying in "); waits && d.Kind == model.RetryDelta {
			stop(errors.New(reason))
		}
	})
	return client.Info().Name, cmp.Or(context.Cause(ctx), err)
}

// probeStore opens a database, or SQLite for the empty string, and closes it again.
func (a *app) probeStore(ctx context.Context, database string) error {
	store, err := a.openStore(ctx, database)
	if err != nil {
		return err
	}
	return store.Close()
}

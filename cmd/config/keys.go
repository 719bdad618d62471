package config

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/zalando/go-keyring"

	"cairn/agent/model"
)

// Each stored key has a file. It holds the key, or inKeyring where the OS keyring does. So cairn
// knows which keys it has without waking the keyring, which is slow and may ask to be unlocked.
const (
	keyringService = "cairn"
	inKeyring      = "(in the OS keyring)"
)

// keyringPatience leaves time to type the password that unlocks the keyring.
const keyringPatience = 30 * time.Second

func (h *Home) keysDir() string { return filepath.Join(h.DataDir, "keys") }

func (h *Home) keyPath(provider string) string {
	return filepath.Join(h.keysDir(), url.QueryEscape(provider)+".key")
}

// askKeyring waits for a call to the OS keyring, which cannot be interrupted. A locked one waits for
// ever on its password dialog, and over SSH that is on a screen which nobody watches.
func askKeyring(ctx context.Context, call func() (string, error)) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, keyringPatience, errors.New("it did not answer"))
	defer cancel()
	var key string
	done := make(chan error, 1)
	go func() {
		var err error
		key, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return key, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// SaveKey stores a provider's key in the OS keyring, else in a private file, and says where.
func (h *Home) SaveKey(ctx context.Context, provider, key string) (where string, err error) {
	path := h.keyPath(provider)
	// The path is the account's name, so that two homes keep their keys apart.
	_, err = askKeyring(ctx, func() (string, error) { return "", keyring.Set(keyringService, path, key) })
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil:
		return path + ", since the OS keyring is missing or locked", writePrivate(path, []byte(key))
	}
	// The time makes a changed key a changed file, which running processes notice.
	return "the OS keyring", writePrivate(path, fmt.Appendf(nil, "%s %s", inKeyring, time.Now().Format(time.RFC3339Nano)))
}

// storedKey returns the empty string if there is no key. The keyring is asked once for each, so a
// turn goes on when the screen locks.
func (h *Home) storedKey(ctx context.Context, provider string) (string, error) {
	path := h.keyPath(provider)
	data, err := readFile(path)
	content := strings.TrimSpace(string(data))
	if !strings.HasPrefix(content, inKeyring) {
		return content, err
	}
	if key, ok := h.unlocked.Load(path + content); ok {
		return key.(string), nil
	}
	key, err := askKeyring(ctx, func() (string, error) {
		key, err, _ := h.unlocking.Do(path, func() (any, error) { return keyring.Get(keyringService, path) })
		return key.(string), err
	})
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil:
		h.unlocking.Forget(path) // its dialog may never be answered
		return "", &model.Error{Kind: model.NoKey, Message: fmt.Sprintf(
			"The OS keyring did not give the key for %s (%v). Unlock it, or run `cairn login` again.", provider, err)}
	}
	h.unlocked.Store(path+content, key)
	return key, nil
}

// StoredKeys names the providers that have a stored key.
func (h *Home) StoredKeys() []string {
	entries, _ := os.ReadDir(h.keysDir())
	var names []string
	for _, entry := range entries {
		escaped, isKey := strings.CutSuffix(entry.Name(), ".key")
		if name, err := url.QueryUnescape(escaped); isKey && err == nil {
			names = append(names, name)
		}
	}
	return names
}

// ForgetKey deletes a provider's stored key. cairn stops using it even if the keyring holds on to it.
func (h *Home) ForgetKey(ctx context.Context, provider string) error {
	path := h.keyPath(provider)
	data, _ := readFile(path)
	if err := removeFile(path); err != nil || !strings.HasPrefix(string(data), inKeyring) {
		return err
	}
	_, err := askKeyring(ctx, func() (string, error) { return "", keyring.Delete(keyringService, path) })
	if err != nil && !errors.Is(err, keyring.ErrNotFound) {
		return fmt.Errorf("the key for %s is no longer used, but the OS keyring did not delete it (%w); "+
			"unlock the keyring and delete its entry for %s", provider, err, path)
	}
	return nil
}

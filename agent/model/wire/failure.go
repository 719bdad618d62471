package wire

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"cairn/agent/markdown"
	"cairn/agent/model"
)

// cause sorts failures by what to do about them.
type cause int

const (
	rejected     cause = iota // the request must change
	passing                   // it may work later
	silent                    // the idle timeout passed
	unreachable               // no answer at all
	empty                     // a reply with nothing in it
	overflow                  // too long for the model
	exhausted                 // out of credit or quota
	unauthorized              // a missing or wrong key
	missing                   // no such model or path
	notAnAPI                  // a redirect or a web page
)

// failure is one failed attempt.
type failure struct {
	cause   cause
	status  int    // 0 inside a stream
	message string // the provider's words, or ours after its name
	quoted  bool   // the message is the provider's
	detail  string // in lower case: the message with its code, type and parameter
	window  int
	wait    *time.Duration // as the server asked
}

func (f *failure) Error() string { return f.message }

func (f *failure) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(f.detail, word) })
}

// parseFailure reads an error body in any of the providers' shapes.
func parseFailure(status int, body string) *failure {
	f := &failure{status: status, quoted: true, message: body}
	doc := gjson.Parse(body)
	if doc.IsArray() {
		doc = doc.Get("0") // Gemini
	}
	if inner := doc.Get("error"); inner.IsObject() {
		doc = inner
	}
	if doc.IsObject() {
		f.message = cmp.Or(doc.Get("message").String(), doc.Get("error").String(), doc.Get("detail").String(), body)
		if upstream := doc.Get("metadata.raw").String(); upstream != "" { // OpenRouter
			f.message += ": " + parseFailure(status, upstream).message
		}
	} else if _, title, ok := strings.Cut(body, "<title>"); ok {
		f.message, _, _ = strings.Cut(title, "</title>")
	}
	f.detail = strings.ToLower(strings.Join([]string{f.message, doc.Get("code").String(), doc.Get("type").String(), doc.Get("param").String()}, " "))
	if code := int(doc.Get("code").Int()); status == 0 && code >= 400 && code < 600 {
		f.status = code
	}
	f.cause = f.classify()
	if f.cause == overflow {
		f.window = cmp.Or(int(doc.Get("n_ctx").Int()), number(windowPattern(), f.detail))
	}
	if seconds := doc.Get("resets_in_seconds"); seconds.Exists() {
		f.waitFor(seconds.Float(), time.Second)
	} else if found := waitPattern().FindStringSubmatch(f.detail); found != nil {
		if wait, err := time.ParseDuration(found[1]); err == nil {
			f.wait = &wait
		}
	}
	return f
}

// overflowWords are the ways in which servers say that a request is too long.
var overflowWords = []string{
	"prompt is too long", "prompt too long", "input is too long", "request_too_large", "reduce the length of the messages",
	"maximum context length", "max context length", "context length exceeded", "context_length_exceeded",
	"than the context length", "than the model's context length", "exceed context limit",
	"context_window_exceeded", "exceeds the context window", "context window exceeds", "context window limit",
	"available context size", "context size has been exceeded", "exceed_context_size", "than the max context size",
	"maximum prompt length", "prompt exceeds max length", "longer than the maximum model length",
	"exceeded model token limit", "exceeds the maximum number of tokens", "more than max tokens allowed",
	"tokens exceed the configured limit", "prompt token count of", "exceeds the maximum allowed input length",
}

func (f *failure) classify() cause {
	limited := f.status == http.StatusTooManyRequests || f.mentions("per min", "rate limit", "rate_limit", "(tpm)")
	switch {
	case f.status == http.StatusPaymentRequired,
		f.mentions("insufficient_quota", "credit balance", "insufficient balance", "usage_limit_reached", "usage limit", "quota exhausted", "exceeded_current_quota"),
		f.mentions("exceeded your current quota") && !f.mentions("retry in"): // Gemini says so of its limits per minute too
		return exhausted
	case limited:
		return passing
	case f.status == http.StatusRequestEntityTooLarge, f.mentions(overflowWords...):
		return overflow
	case f.status == http.StatusUnauthorized, f.status == http.StatusForbidden, f.mentions("authentication_error", "api key not valid"):
		return unauthorized
	case f.status == http.StatusNotFound, f.mentions("model_not_found"):
		return missing
	case f.status/100 == 3:
		return notAnAPI
	case f.status == http.StatusRequestTimeout, f.status == http.StatusConflict, f.status >= 500 && f.status != http.StatusNotImplemented,
		f.status == 0 && !f.mentions("invalid_request", "invalid_prompt", "policy"):
		return passing
	}
	return rejected
}

func (f *failure) readHeader(h http.Header) {
	if ms, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil {
		f.waitFor(ms, time.Millisecond)
	} else if seconds, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil {
		f.waitFor(seconds, time.Second)
	} else if date, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		f.waitFor(time.Until(date).Seconds(), time.Second)
	}
	if to, _, _ := strings.Cut(h.Get("Location"), "?"); f.cause == notAnAPI {
		f.message = "a redirect to " + to + ", which cairn does not follow"
	}
}

func (f *failure) waitFor(count float64, unit time.Duration) {
	const year = 365 * 24 * time.Hour
	f.wait = new(time.Duration(0))
	if count > 0 {
		*f.wait = time.Duration(min(count*float64(unit), float64(year)))
	}
}

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

var (
	windowPattern = pattern(`(?:(?:context|prompt|model) (?:length|size|window)(?: is| of)?(?: only)?|token limit:?|configured limit of|tokens allowed|\d(?: tokens)? >) \(?(\d[\d,]{3,})|(\d{4,}) maximum context`)
	waitPattern   = pattern(`(?:try again|retry) in (\d[\d.hms]*[hms])\b`)
)

// number returns the first group that the pattern finds, or 0.
func number(re *regexp.Regexp, text string) int {
	found := re.FindStringSubmatch(text)
	if found == nil {
		return 0
	}
	n, _ := strconv.Atoi(strings.ReplaceAll(cmp.Or(found[1:]...), ",", "")) // 0 if it is no number
	return max(n, 0)
}

// describe says on one line what happened, without the secrets that servers like to quote.
func (c *Client) describe(f *failure, key string) string {
	secrets := []string{key}
	for _, value := range c.target.Headers {
		secrets = append(secrets, value, value[strings.LastIndex(value, " ")+1:])
	}
	text := model.Redact(f.message, secrets)
	text = strings.TrimRight(fmt.Sprintf("%.600s", markdown.OneLine(validText(text))), ".: ")
	switch {
	case !f.quoted:
		return fmt.Sprintf("%s %s.", c.name, text)
	case f.status == 0:
		return fmt.Sprintf("%s failed: %s.", c.name, text)
	}
	return fmt.Sprintf("%s answered %d: %s.", c.name, f.status, cmp.Or(text, http.StatusText(f.status)))
}

// remedy says what the user can do about a failure that cairn has given up on.
func (c *Client) remedy(f *failure) string {
	const again = "/continue, or pick another model."
	resets := ""
	if f.wait != nil && *f.wait > maxWait {
		resets = fmt.Sprintf("The limit resets in %v, at %s. ", f.wait.Round(time.Second), time.Now().Add(*f.wait).Format("Jan 2 15:04 MST"))
	}
	switch f.cause {
	case unauthorized:
		return "Check the key: " + c.target.KeyHelp + "."
	case missing:
		return `Check the model's name, and the provider's base URL and API; or pick another model.`
	case notAnAPI:
		return "Check the provider's base URL."
	case unreachable:
		return "Check the network, the provider's base URL and that its server runs; then " + again
	case exhausted:
		return resets + "Check the account's credit and quota; then " + again
	case overflow:
		return "Use /compact, or pick a model with a larger window."
	case silent:
		return `If it is only slow, raise the provider's "idleTimeoutMs"; then ` + again
	case rejected:
		return "Check the provider's settings, or pick another model."
	default:
		return resets + "Try later with " + again
	}
}

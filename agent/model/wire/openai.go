package wire

import (
	"context"
	"net/http"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

// PostOpenAI makes a request to a path of either of OpenAI's APIs.
func PostOpenAI(ctx context.Context, to Endpoint, path string) (res *http.Response, err error) {
	// NewClient would send the OPENAI_* variables to whichever provider this is.
	client := openai.Client{Options: []option.RequestOption{
		option.WithBaseURL(to.BaseURL), option.WithHTTPClient(to.HTTP), option.WithMaxRetries(0), option.WithAPIKey(to.Key),
	}}
	err = client.Post(ctx, path, nil, &res)
	return res, err
}

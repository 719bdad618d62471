package wire

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	_ "image/gif" // decoders for what users paste
	"image/jpeg"
	"image/png"

	_ "golang.org/x/image/bmp"
	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"
	_ "golang.org/x/image/webp"

	"cairn/agent/model"
)

// The strictest of the providers' limits. They hold for every request, however few images it has,
// because an image that shrank later would change the prefix.
const (
	maxSide       = 2000
	maxImageBytes = 5_000_000 / 4 * 3 // 5 MB in base64
	maxPixels     = 64 << 20          // what is worth decoding
)

// fitImage returns a picture under its true type and within the limits, or says why it cannot.
func fitImage(data []byte) (Item, error) {
	corrupt := errors.New("it is corrupt, or not a PNG, JPEG, GIF, WebP or BMP")
	config, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || config.Width < 1 || config.Height < 1 {
		return Item{}, corrupt
	}
	if int64(config.Width)*int64(config.Height) > maxPixels {
		return Item{}, errors.New("it has over 64 megapixels")
	}
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return Item{}, corrupt
	}
	// Not every server takes GIF or WebP.
	if max(config.Width, config.Height) > maxSide || len(data) > maxImageBytes || format != "png" && format != "jpeg" {
		if data, format, err = shrink(picture, format != "jpeg"); err != nil {
			return Item{}, err
		}
	}
	return Item{Kind: model.Image, MIME: "image/" + format, Text: base64.StdEncoding.EncodeToString(data)}, nil
}

// scale draws a picture over all of small. BiLinear.Scale is no faster, and takes 64 kB for each row.
func scale(small *image.RGBA, picture image.Image) {
	from := picture.Bounds()
	x, y := float64(small.Rect.Dx())/float64(from.Dx()), float64(small.Rect.Dy())/float64(from.Dy())
	draw.BiLinear.Transform(small, f64.Aff3{x, 0, -x * float64(from.Min.X), 0, y, -y * float64(from.Min.Y)}, picture, from, draw.Over, nil)
}

// shrink tries PNG first if lossless, for the sake of screenshots, and then ever smaller JPEGs.
func shrink(picture image.Image, lossless bool) (data []byte, format string, err error) {
	size := picture.Bounds().Size()
	longest := max(size.X, size.Y)
	for side := min(longest, maxSide); ; side = side * 3 / 4 {
		small := image.NewRGBA(image.Rect(0, 0, max(1, size.X*side/longest), max(1, size.Y*side/longest)))
		draw.Draw(small, small.Bounds(), image.White, image.Point{}, draw.Src)
		scale(small, picture)
		var out bytes.Buffer
		if lossless {
			encoder := png.Encoder{CompressionLevel: png.BestSpeed}
			if err := encoder.Encode(&out, small); err != nil || out.Len() <= maxImageBytes {
				return out.Bytes(), "png", err
			}
			out.Reset()
			lossless = false
		}
		if err := jpeg.Encode(&out, small, &jpeg.Options{Quality: 85}); err != nil || out.Len() <= maxImageBytes {
			return out.Bytes(), "jpeg", err
		}
	}
}

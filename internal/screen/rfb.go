// Package screen reads a guest's screen and terminal, and turns text into keys.
package screen

import (
	"bytes"
	"crypto/des"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"math/bits"
	"slices"

	"golang.org/x/image/draw"
)

const (
	mostPixels  = 8192 * 4320
	longestSide = 1280 // a model reads no more
)

// Capture takes one picture from a VNC server, as a PNG. The Go libraries for RFB are not kept up, and this needs little of it.
func Capture(server io.ReadWriter, password string) ([]byte, error) {
	v := &viewer{server: server}
	v.logIn(password)
	picture := v.picture()
	if v.err != nil {
		return nil, fmt.Errorf("the screen could not be read: %w", v.err)
	}
	var shown image.Image = picture
	if size := picture.Bounds().Size(); max(size.X, size.Y) > longestSide {
		small := image.NewRGBA(image.Rectangle{Max: size.Mul(longestSide).Div(max(size.X, size.Y))})
		draw.CatmullRom.Scale(small, small.Bounds(), picture, picture.Bounds(), draw.Src, nil)
		shown = small
	}
	var out bytes.Buffer
	err := png.Encode(&out, shown)
	return out.Bytes(), err
}

// A viewer keeps its first error, after which it does nothing.
type viewer struct {
	server io.ReadWriter
	err    error
}

func (v *viewer) read(into any) {
	if v.err == nil {
		v.err = binary.Read(v.server, binary.BigEndian, into)
	}
}

func (v *viewer) bytes(n int) []byte {
	data := make([]byte, n)
	v.read(data)
	return data
}

func (v *viewer) write(data ...byte) {
	if v.err == nil {
		_, v.err = v.server.Write(data)
	}
}

func (v *viewer) need(holds bool, fault string) {
	if v.err == nil && !holds {
		v.err = errors.New(fault)
	}
}

func (v *viewer) skipText() {
	var length uint32
	if v.read(&length); v.err == nil {
		_, v.err = io.CopyN(io.Discard, v.server, int64(length))
	}
}

func (v *viewer) logIn(password string) {
	const version, byPassword = "RFB 003.008\n", 2
	v.need(string(v.bytes(len(version))) >= version, "it does not speak RFB 3.8")
	v.write([]byte(version)...)
	v.need(slices.Contains(v.bytes(int(v.bytes(1)[0])), byPassword), "it offers no login by password")
	v.write(byPassword)
	key, answer := make([]byte, des.BlockSize), v.bytes(2*des.BlockSize)
	for i := range copy(key, password) {
		key[i] = bits.Reverse8(key[i])
	}
	cipher, _ := des.NewCipher(key) // the size is right
	for block := range slices.Chunk(answer, des.BlockSize) {
		cipher.Encrypt(block, block)
	}
	v.write(answer...)
	v.need(bytes.Equal(v.bytes(4), make([]byte, 4)), "it refused the password")
	v.write(1) // shared, so that other viewers stay
}

// picture asks for the whole screen in plain RGB, and again if its size changes meanwhile.
func (v *viewer) picture() (picture *image.RGBA) {
	const raw, resized = 0, -223
	var size struct{ Width, Height uint16 }
	v.read(&size)
	v.bytes(16)
	v.skipText()
	v.write(0, 0, 0, 0, 32, 24, 0, 1, 0, 255, 0, 255, 0, 255, 0, 8, 16, 0, 0, 0)
	v.write(2, 0, 0, 2, 0, 0, 0, raw, 0xff, 0xff, 0xff, 0x21)
	missing := 0
	begin := func(width, height uint16) {
		missing = int(width) * int(height)
		if v.need(missing > 0 && missing <= mostPixels, "its size is out of range"); v.err == nil {
			picture = image.NewRGBA(image.Rect(0, 0, int(width), int(height)))
			v.write(3, 0, 0, 0, 0, 0, byte(width>>8), byte(width), byte(height>>8), byte(height))
		}
	}
	for begin(size.Width, size.Height); missing > 0 && v.err == nil; {
		var count uint16
		switch kind := v.bytes(1)[0]; kind {
		case 0: // an update
			v.bytes(1)
			v.read(&count)
		case 3: // the clipboard
			v.bytes(3)
			v.skipText()
		default:
			v.need(kind == 2, "it sent an unknown message") // the bell
		}
		for ; count > 0 && v.err == nil; count-- {
			var r struct {
				X, Y, Width, Height uint16
				Encoding            int32
			}
			if v.read(&r); r.Encoding == resized {
				begin(r.Width, r.Height)
				continue
			}
			area := image.Rect(0, 0, int(r.Width), int(r.Height)).Add(image.Pt(int(r.X), int(r.Y)))
			v.need(r.Encoding == raw && area.In(picture.Bounds()), "it sent what was not asked for")
			for y := area.Min.Y; y < area.Max.Y && v.err == nil && !area.Empty(); y++ {
				row := picture.Pix[picture.PixOffset(area.Min.X, y):][:4*area.Dx()]
				v.read(row)
				for alpha := 3; alpha < len(row); alpha += 4 {
					row[alpha] = 0xff
				}
				missing -= area.Dx()
			}
		}
	}
	return picture
}

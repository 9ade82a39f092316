package screen

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/png"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"
)

// recording is all that a VNC server says, with one screen that changes its size before it is sent.
func recording(width, height uint16) []byte {
	out := bytes.NewBufferString("RFB 003.008\n\x01\x02sixteen bytes...\x00\x00\x00\x00")
	for _, part := range []any{
		[]uint16{640, 480}, make([]byte, 20), []uint16{0, 1, 0, 0, width, height}, int32(-223),
		[]byte{2}, []uint16{0, 1, 0, 0, width, height}, int32(0), bytes.Repeat([]byte{200, 0, 0, 0}, int(width)*int(height)),
	} {
		lo.Must0(binary.Write(out, binary.BigEndian, part))
	}
	return out.Bytes()
}

func capture(said []byte) ([]byte, error) {
	return Capture(struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(said), io.Discard}, "password")
}

func TestALargeScreenIsScaledDown(t *testing.T) {
	picture := lo.Must(png.Decode(bytes.NewReader(lo.Must(capture(recording(1920, 1080))))))
	if r, _, b, _ := picture.At(600, 300).RGBA(); picture.Bounds().Size() != image.Pt(1280, 720) || r>>8 != 200 || b != 0 {
		t.Errorf("%v, with the colour %v", picture.Bounds(), picture.At(600, 300))
	}
}

func TestADamagedStreamGivesAPictureOrAnError(t *testing.T) {
	random, whole := rand.New(rand.NewPCG(18, 2)), recording(4, 4)
	for length := range whole {
		if _, err := capture(whole[:length]); err == nil {
			t.Errorf("%d of %d bytes gave a picture", length, len(whole))
		}
		damaged := slices.Clone(whole)
		damaged[length] = byte(random.IntN(256))
		if encoded, err := capture(damaged); (err == nil) != bytes.HasPrefix(encoded, []byte("\x89PNG")) {
			t.Errorf("damage at %d gave %d bytes and %v", length, len(encoded), err)
		}
	}
}

func TestEachCharacterHasAKeyOfItsOwn(t *testing.T) {
	all := string(lo.RangeFrom(' ', 95)) + "\n\t"
	if chords, err := Keystrokes(all); err != nil || len(lo.Uniq(chords)) != len(all) {
		t.Errorf("%q, %v", chords, err)
	}
	if _, err := Keystrokes("pä"); err == nil || strings.Contains(err.Error(), "ä") {
		t.Errorf("got %v", err)
	}
}

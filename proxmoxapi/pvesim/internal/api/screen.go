package api

import (
	"bytes"
	"crypto/des"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
	"slices"
)

// stillScreen is a VNC server as QEMU's is, which shows a blue picture of 720 by 400.
func stillScreen(password string, viewer io.ReadWriter) {
	const width, height, challenge = 720, 400, "sixteen bytes..."
	take := func(n int) []byte {
		data := make([]byte, n)
		_, _ = io.ReadFull(viewer, data) // a viewer that has left gets no further
		return data
	}
	fmt.Fprint(viewer, "RFB 003.008\n")
	take(12)
	fmt.Fprint(viewer, "\x01\x02")
	take(1)
	fmt.Fprint(viewer, challenge)
	key, answer := []byte(password), take(16)
	for i := range key {
		key[i] = bits.Reverse8(key[i])
	}
	cipher, _ := des.NewCipher(key) // a password has eight bytes
	cipher.Decrypt(answer, answer)
	if cipher.Decrypt(answer[8:], answer[8:]); string(answer) != challenge {
		fmt.Fprint(viewer, "\x00\x00\x00\x01")
		return
	}
	fmt.Fprint(viewer, "\x00\x00\x00\x00")
	take(1)
	size := []byte{width >> 8, width & 0xff, height >> 8, height & 0xff}
	_, _ = viewer.Write(slices.Concat(size, make([]byte, 20)))
	pixel := []byte{0xaa, 0, 0, 0} // blue comes first, until the viewer asks otherwise
	for {
		switch kind := take(4); kind[0] {
		case 0:
			format := take(16)
			if format[0] != 32 {
				return
			}
			binary.LittleEndian.PutUint32(pixel, 0xaa<<format[12])
		case 2:
			take(4 * int(kind[3]))
		case 3:
			take(6)
			_, _ = viewer.Write(slices.Concat([]byte{0, 0, 0, 1, 0, 0, 0, 0}, size, make([]byte, 4), bytes.Repeat(pixel, width*height)))
		default:
			return
		}
	}
}

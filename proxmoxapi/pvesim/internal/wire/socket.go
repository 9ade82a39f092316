package wire

import (
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A Socket is a result that turns the connection into a WebSocket, and serves it.
type Socket func(io.ReadWriter)

const maxFrame = 128 << 10

// upgrade answers the handshake as Proxmox does: it echoes the subprotocol, and takes no extension.
func (serve Socket) upgrade(conn io.Writer, in *incoming) {
	accept := sha1.Sum([]byte(in.get("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
	protocol := in.get("Sec-WebSocket-Protocol")
	if protocol != "" {
		protocol = "Sec-WebSocket-Protocol: " + protocol + "\r\n"
	}
	fmt.Fprintf(conn, "%s 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Accept: %s\r\n%s\r\n",
		in.protocol, base64.StdEncoding.EncodeToString(accept[:]), protocol)
	serve(&frames{from: in.body, to: conn})
}

// frames is the byte stream inside a WebSocket. Proxmox's limits on frames are the reason that no library does this.
type frames struct {
	from   io.Reader
	to     io.Writer
	unread []byte
}

func (f *frames) Read(p []byte) (n int, err error) {
	for len(f.unread) == 0 {
		if f.unread, err = f.next(); err != nil {
			return 0, err
		}
	}
	n = copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *frames) next() ([]byte, error) {
	var head [2]byte
	var long [8]byte
	if _, err := io.ReadFull(f.from, head[:]); err != nil {
		return nil, err
	}
	size := uint64(head[1] & 0x7f)
	if width := map[uint64]int{126: 2, 127: 8}[size]; width > 0 {
		_, _ = io.ReadFull(f.from, long[8-width:]) // the next read fails too
		size = binary.BigEndian.Uint64(long[:])
	}
	if head[0]&0xf0 != 0x80 || head[1]&0x80 == 0 || size > maxFrame {
		return nil, errors.New("a frame must be whole, plain, masked and at most 128 KiB")
	}
	data := make([]byte, 4+size)
	if _, err := io.ReadFull(f.from, data); err != nil {
		return nil, err
	}
	if head[0]&0x0f == 8 { // a close, to which Proxmox says nothing
		return nil, io.EOF
	}
	for i := range data[4:] {
		data[4+i] ^= data[i%4]
	}
	return data[4:], nil
}

// Write cuts the stream anywhere, as Proxmox may.
func (f *frames) Write(p []byte) (int, error) {
	var out []byte
	for piece := range slices.Chunk(p, 125) {
		out = append(append(out, 0x82, byte(len(piece))), piece...)
	}
	_, err := f.to.Write(out)
	return len(p), err
}

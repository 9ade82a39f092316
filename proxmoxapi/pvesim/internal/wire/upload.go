package wire

import (
	"bufio"
	"bytes"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/proxmoxmcp/proxmox-mcp/internal/lazy"
)

// uploadWindow is how far ahead the fields of an upload are looked for.
const uploadWindow = 16 << 10

var (
	errUploadFailed = errors.New("upload failed")
	// Proxmox's complaint about a part out of place quotes a line break, and
	// so reaches the client as a bare 400.
	errMisplacedPart = errors.New("misplaced part\r")

	hashes = map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224,
		"sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	}

	filePartHead  = lazy.Regexp(`^Content-Disposition: form-data; name="(.*?)"; filename="([^"]+)"`)
	blankLine     = lazy.Regexp(`\r?\n\r?\n`)
	unsafeInNames = lazy.Regexp(`[^\w.-]`)
)

// NormalizeFilename returns the name under which Proxmox stores an uploaded or downloaded file.
func NormalizeFilename(name string) string {
	name = strings.TrimSuffix(name, "\n")
	return unsafeInNames().ReplaceAllString(name[strings.LastIndexAny(name, `/\`)+1:], "_")
}

func (c *call) answerUpload() (*reply, error) {
	params := decodeForm(c.in.query)
	boundary := boundaryParam().FindStringSubmatch(c.in.get("Content-Type"))
	if _, forged := params["tmpfilename"]; forged || boundary == nil || c.in.mediaType() != "multipart/form-data" {
		return nil, errNoAnswer
	}
	body := bufio.NewReaderSize(io.LimitReader(c.in.body, c.in.length()), uploadWindow)
	upload, err := readUpload(body, boundary[1], params)
	if err != nil {
		return textReply(http.StatusInternalServerError, err.Error()+"\n"), nil
	}
	c.upload = upload
	params["tmpfilename"] = fmt.Sprintf("/var/tmp/pveupload-%x", md5.Sum([]byte(rand.Text())))
	out := c.dispatch(params)
	out.last = true
	return out, nil
}

// readUpload adds the fields to params and measures the file, which it does not
// keep. Like Proxmox's, it is no general multipart reader: three fields may
// come, in their order, and all that follows the file's headers is the file.
func readUpload(body *bufio.Reader, boundary string, params Params) (*Upload, error) {
	window, _ := body.Peek(uploadWindow) // a short body is judged by what it holds
	start, err := readFields(string(window), "--"+boundary, params)
	if err != nil {
		return nil, err
	}
	if _, err := body.Discard(start); err != nil {
		return nil, err
	}
	sums := map[string]hash.Hash{"sha256": sha256.New()}
	if algorithm := params.String("checksum-algorithm"); hashes[algorithm] != nil {
		sums[algorithm] = hashes[algorithm]()
	}
	upload := &Upload{Digests: map[string]string{}}
	err = readUntil(body, []byte("--"+boundary+"--"), func(data []byte) {
		upload.Size += int64(len(data))
		for _, sum := range sums {
			sum.Write(data)
		}
	})
	for algorithm, sum := range sums {
		upload.Digests[algorithm] = hex.EncodeToString(sum.Sum(nil))
	}
	return upload, err
}

// readFields reads up to the file's data, and returns where that starts.
func readFields(window, delimiter string, params Params) (int, error) {
	opening, err := regexp.Compile(regexp.QuoteMeta(delimiter) + `\r?\n`)
	if err != nil {
		return 0, errUploadFailed
	}
	parts := opening.Split(window, -1)[1:]
	starts := opening.FindAllStringIndex(window, -1)
	next := 0
	for _, field := range []string{"content", "checksum-algorithm", "checksum"} {
		for i := next; i < len(parts)-1; i++ { // the last part is never a field
			if !strings.Contains(parts[i], `Content-Disposition: form-data; name="`+field+`"`) {
				continue
			}
			if i != next {
				return 0, errMisplacedPart
			}
			pieces := blankLine().Split(parts[i], 2)
			params[field] = strings.TrimSpace(pieces[len(pieces)-1])
			next++
			break
		}
	}
	if next == len(parts) {
		return 0, errUploadFailed
	}
	head, gap := filePartHead().FindStringSubmatch(parts[next]), blankLine().FindStringIndex(parts[next])
	switch {
	case head == nil && strings.HasPrefix(parts[next], "Content-Disposition: ") &&
		strings.Contains(window[starts[next][1]:], `"; filename="`):
		return 0, errMisplacedPart
	case head == nil || gap == nil:
		return 0, errUploadFailed
	case head[1] != "filename":
		return 0, fmt.Errorf("wrong field name '%s' for file upload, expected 'filename'", head[1])
	}
	params["filename"] = strings.TrimSpace(head[2])
	return starts[next][1] + gap[1], nil
}

// readUntil passes on all that precedes the closing delimiter and its line break.
func readUntil(body *bufio.Reader, closing []byte, consume func([]byte)) error {
	for {
		window, err := body.Peek(uploadWindow)
		if data, _, found := bytes.Cut(window, closing); found {
			if trimmed, hadBreak := bytes.CutSuffix(data, []byte("\n")); hadBreak {
				data = bytes.TrimSuffix(trimmed, []byte("\r"))
			}
			consume(data)
			return nil
		}
		if err != nil {
			return errUploadFailed
		}
		safe := len(window) - len(closing) - len("\r\n")
		consume(window[:safe])
		if _, err := body.Discard(safe); err != nil {
			return err
		}
	}
}

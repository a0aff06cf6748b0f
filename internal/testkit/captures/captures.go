// Package captures holds byte streams recorded from the C implementations of
// both wire formats, for tests to replay. See testdata/README.md.
package captures

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

//go:embed testdata/index.json testdata/*/*.bin
var files embed.FS

// Format names a wire format.
type Format string

// The formats: CompressedData and CompressedMessages.
const (
	Data     Format = "data"
	Messages Format = "messages"
)

// Direction names the sender of a stream.
type Direction string

// The senders. A Frontend stream begins with the startup packet.
const (
	Backend  Direction = "backend"
	Frontend Direction = "frontend"
)

// Capture is all that one side sent on one connection.
type Capture struct {
	Format    Format    `json:"format"`
	Name      string    `json:"name"`
	Direction Direction `json:"direction"`
	About     string    `json:"about"`
	Wire      []byte    `json:"-"`

	// What the client's startup packet held.
	Protocol uint32            `json:"protocol"`
	Startup  map[string]string `json:"startup"`

	// The stream with each wrapper replaced by the messages inside it.
	PlainSize   int    `json:"plain_size"`
	PlainSHA256 string `json:"plain_sha256"` // in hex
}

// String returns a name that is unique among the captures.
func (c Capture) String() string {
	return fmt.Sprintf("%s/%s.%s", c.Format, c.Name, c.Direction)
}

// Verify returns an error unless plain is the capture's plain form.
func (c Capture) Verify(plain []byte) error {
	sum := sha256.Sum256(plain)
	if got := hex.EncodeToString(sum[:]); got != c.PlainSHA256 {
		return fmt.Errorf("%s: got %d bytes with SHA-256 %.12s, want %d with %.12s",
			c, len(plain), got, c.PlainSize, c.PlainSHA256)
	}
	return nil
}

// From returns fresh copies of the captures that one side sent.
func From(sender Direction) []Capture {
	var index, found []Capture
	if err := json.Unmarshal(read("index.json"), &index); err != nil {
		panic(err)
	}
	for _, c := range index {
		if c.Direction == sender {
			c.Wire = read(c.String() + ".bin")
			found = append(found, c)
		}
	}
	return found
}

// read panics because the files are compiled in: a missing one is a bug.
func read(name string) []byte {
	content, err := files.ReadFile("testdata/" + name)
	if err != nil {
		panic(err)
	}
	return content
}

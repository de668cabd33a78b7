package remote

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
)

var (
	// ErrClosed says that the stream has ended.
	ErrClosed = errors.New("the connection was closed")
	errNoRPC  = errors.New("the answer is not libvirt's")
)

// Link is a stream to a daemon that passes on only packets of libvirt's RPC. go-libvirt takes any four bytes
// for a packet's length, so a greeting from a login shell would have it allocate gigabytes, or panic.
type Link struct {
	net.Conn // one end of a pipe, whose other end is inner

	inner  net.Conn
	stream io.ReadWriteCloser
	ending sync.Once
	cause  error
}

func newLink(stream io.ReadWriteCloser) *Link {
	l := &Link{stream: stream}
	l.Conn, l.inner = net.Pipe()
	go func() { l.end(copyPackets(l.inner, bufio.NewReader(stream))) }()
	go func() {
		// If the far side has stopped reading, its last output may still say why. So only the other copy ends the link.
		_, _ = io.Copy(stream, l.inner)
		_, _ = io.Copy(io.Discard, l.inner)
	}()
	return l
}

func (l *Link) end(cause error) {
	l.ending.Do(func() {
		_ = l.inner.Close() // A pipe always closes.
		l.cause = cause
		if words := l.stream.Close(); words != nil && errors.Is(cause, ErrClosed) {
			l.cause = fmt.Errorf("%w; %w", cause, words)
		}
	})
}

// copyPackets copies until either side ends, and returns why.
func copyPackets(to io.Writer, from *bufio.Reader) error {
	// A packet has at least its length and its header, and at most VIR_NET_MESSAGE_MAX bytes.
	const shortest, longest = 28, 4 + 32<<20
	for {
		start, err := from.Peek(4)
		if err != nil {
			return ErrClosed
		}
		length := binary.BigEndian.Uint32(start)
		if length < shortest || length > longest {
			text, _ := from.Peek(min(from.Buffered(), 80))
			return fmt.Errorf("%w, but %q", errNoRPC, text)
		}
		if _, err := io.CopyN(to, from, int64(length)); err != nil {
			return ErrClosed
		}
	}
}

// Close ends the stream, and waits for the program behind it, if there is one.
func (l *Link) Close() error {
	l.end(ErrClosed)
	return nil
}

// Cause closes the link, and returns why the stream has ended, in ssh's own words if it has any.
func (l *Link) Cause() error {
	l.end(ErrClosed)
	return l.cause
}

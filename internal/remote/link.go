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
		packet := make([]byte, length)
		if _, err := io.ReadFull(from, packet); err != nil {
			return ErrClosed
		}
		dropTunables(packet)
		if _, err := to.Write(packet); err != nil {
			return ErrClosed
		}
	}
}

// dropTunables empties the list of parameters in the event for a changed I/O limit or pin. go-libvirt cannot
// decode that list, and would drop the whole event. Any other packet stays as it is.
func dropTunables(packet []byte) {
	const program, procedure = 0x20008086, 346 // These are REMOTE_PROGRAM and REMOTE_PROC_DOMAIN_EVENT_CALLBACK_TUNABLE.
	// The header and a callback's number are followed by the VM's name, its UUID and its id, and then by the list.
	const nameAt, uuidAndID = 32, 20
	word := func(at int) uint32 { return binary.BigEndian.Uint32(packet[at:]) }
	if len(packet) < nameAt+4 || word(4) != program || word(12) != procedure {
		return
	}
	paddedName := (uint64(word(nameAt)) + 3) &^ 3
	if list := nameAt + 4 + paddedName + uuidAndID; list+4 <= uint64(len(packet)) {
		binary.BigEndian.PutUint32(packet[list:], 0)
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

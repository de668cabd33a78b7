package host

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/remote"
)

// session is one connection to a daemon. When it is lost, Watch opens another.
type session struct {
	binding        Binding
	version        libvirt.Version // the nearest that is known
	newerThanKnown bool
	readOnly       atomic.Bool // libvirt has refused a call for that reason

	// link and goodbye are nil if the connection is the caller's.
	link    *remote.Link
	goodbye func() error

	answering  sync.Mutex
	answers    int
	lastAnswer time.Time
}

func (s *session) setVersion(number uint64) {
	actual := libvirt.Version(number/1e6*100 + number/1e3%1e3) // 11003000 is 11.3.0.
	s.version, s.newerThanKnown = actual.Nearest(), actual > actual.Nearest()
}

// hangUp ends the session. It tells the daemon first, which would otherwise log an error.
func (s *session) hangUp() {
	if s.goodbye != nil {
		defer time.AfterFunc(time.Second, s.abandon).Stop()
		_ = s.goodbye() // The session ends in any case.
	}
	s.abandon()
}

// abandon ends the session, and with it each call that is still waiting.
func (s *session) abandon() {
	if s.link != nil {
		_ = s.link.Close() // The link's own error is read where a call fails.
	}
}

// explained closes a link that has failed with err, and returns the error with what the link knows of it.
func (s *session) explained(err error) error {
	if s.link == nil {
		return err
	}
	cause := s.link.Cause()
	switch {
	case !errors.Is(err, context.DeadlineExceeded):
		return cause
	case cause != remote.ErrClosed: //nolint:errorlint // A wrapped one has ssh's words.
		return fmt.Errorf("%w, and %w", err, cause)
	}
	return err
}

// call makes one call of libvirt. The error wraps ErrConnection unless the connection still works.
func call[T any](ctx context.Context, c *Conn, do func(Binding) (T, error)) (none T, _ error) {
	s := c.session.Load()
	if c.open.Err() != nil {
		return none, c.unusable(ctx, remote.ErrClosed)
	}
	binding, err := s.bindingFor(c.kind)
	if err != nil {
		return none, err
	}
	result, err := await(ctx, s, c.timeout, func() (T, error) { return do(binding) })
	switch {
	case err == nil:
		return result, nil
	case errors.Is(err, ErrNotFound):
		return none, c.notFound()
	case errors.Is(err, errors.ErrUnsupported):
		return none, err
	case errors.Is(err, ErrReadOnly):
		s.readOnly.Store(true)
		return none, c.unusable(ctx, err)
	case ctx.Err() != nil, errors.Is(err, context.DeadlineExceeded):
		return none, c.unusable(ctx, err)
	}
	// A proxy whose daemon has gone answers every call with an error that looks like any other.
	if lost := c.probe(ctx, s); lost != nil {
		return none, lost
	}
	return none, fmt.Errorf("libvirt says: %w", err)
}

// do makes a call that returns nothing.
func do(ctx context.Context, c *Conn, act func(Binding) error) error {
	_, err := call(ctx, c, func(b Binding) (struct{}, error) { return struct{}{}, act(b) })
	return err
}

// callOptional makes a call of an interface that a Binding need not have. Without it, the error is
// errors.ErrUnsupported.
func callOptional[I, T any](ctx context.Context, c *Conn, do func(I) (T, error)) (T, error) {
	return call(ctx, c, func(b Binding) (none T, _ error) {
		if optional, has := b.(I); has {
			return do(optional)
		}
		return none, errors.ErrUnsupported
	})
}

// doOptional is callOptional for a call that returns nothing.
func doOptional[I any](ctx context.Context, c *Conn, act func(I) error) error {
	_, err := callOptional(ctx, c, func(b I) (struct{}, error) { return struct{}{}, act(b) })
	return err
}

// probe fails unless a session still works.
func (c *Conn) probe(ctx context.Context, s *session) error {
	_, err := await(ctx, s, c.timeout, s.binding.Version)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, remote.ErrClosed):
		err = s.explained(err)
	}
	return c.unusable(ctx, err)
}

func (c *Conn) notFound() error {
	if c.target == nil {
		return missingError{c.kind}
	}
	return fmt.Errorf("%w; virsh -c '%s' %s --all shows those that it has", missingError{c.kind}, c.target.URI,
		c.kind.virsh("list"))
}

func noAnswer(limit time.Duration) error {
	return fmt.Errorf("no answer within %s: %w", limit, context.DeadlineExceeded)
}

// await gives a context and a time limit to a call that takes neither.
//
// The daemon works on a few calls at a time, and the rest wait in the socket. So the limit starts anew with each
// answer to another call, until so many have been answered that this one cannot be waiting behind them.
func await[T any](ctx context.Context, s *session, limit time.Duration, do func() (T, error)) (none T, _ error) {
	const longestQueue = 16 * inFlight
	if ctx.Err() != nil {
		return none, context.Cause(ctx)
	}
	var result T
	var err error
	done := make(chan struct{})
	before, _ := s.progress()
	go func() {
		defer close(done)
		result, err = do()
		s.noteAnswer()
	}()
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for {
		select {
		case <-done:
			return result, err
		case <-ctx.Done():
			return none, context.Cause(ctx)
		case <-timer.C:
			answers, silence := s.progress()
			if silence >= limit || answers-before > longestQueue {
				return none, noAnswer(limit)
			}
			timer.Reset(limit - silence)
		}
	}
}

func (s *session) noteAnswer() {
	s.answering.Lock()
	defer s.answering.Unlock()
	s.answers, s.lastAnswer = s.answers+1, time.Now()
}

// progress returns how many calls have been answered, and the time since the last.
func (s *session) progress() (answers int, silence time.Duration) {
	s.answering.Lock()
	defer s.answering.Unlock()
	return s.answers, time.Since(s.lastAnswer)
}

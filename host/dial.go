package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"
)

// dial opens a session within a time limit.
func (c *Conn) dial(ctx context.Context, limit time.Duration, mayPrompt bool) (*session, error) {
	opening, cancel := context.WithTimeoutCause(ctx, limit, noAnswer(limit))
	defer cancel()
	link, err := c.target.Dial(opening, mayPrompt)
	if err != nil {
		if opening.Err() != nil {
			err = context.Cause(opening)
		}
		return nil, c.unusable(ctx, err)
	}
	client := libvirt.NewWithDialer(dialers.NewAlreadyConnected(link))
	s := &session{binding: goLibvirt{client}, link: link, goodbye: client.ConnectClose}
	version, err := await(opening, s, limit, func() (uint64, error) {
		if err := client.ConnectToURI(libvirt.ConnectURI(c.target.Name)); err != nil {
			return 0, err
		}
		return client.ConnectGetLibVersion()
	})
	if err == nil {
		err = c.target.CheckVersion(version)
	} else if !errors.As(err, new(libvirt.Error)) {
		err = s.explained(err)
	}
	if err != nil {
		s.abandon()
		return nil, c.unusable(ctx, err)
	}
	s.setVersion(version)
	return s, nil
}

// redial replaces a session that is lost, unless another caller has done so.
func (c *Conn) redial(ctx context.Context, lost *session) error {
	c.redialing.Lock()
	defer c.redialing.Unlock()
	if c.session.Load() != lost || c.open.Err() != nil {
		return c.open.Err()
	}
	lost.abandon()
	s, err := c.dial(ctx, c.timeout, false)
	if err == nil {
		c.session.Store(s)
	}
	return err
}

// unusable words a failure of the connection, unless it is the caller who has given up.
func (c *Conn) unusable(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case c.target == nil:
		return fmt.Errorf("%w: %w", ErrConnection, err)
	}
	return fmt.Errorf("%w at %s: %w; %s", ErrConnection, c.target.URI, err, c.remedy(err))
}

func (c *Conn) remedy(err error) string {
	var answer libvirt.Error
	answered := errors.As(err, &answer)
	switch code := libvirt.ErrorNumber(answer.Code); {
	case errors.Is(err, ErrReadOnly):
		return "a definition is whole only with its passwords, so use the read-write socket"
	case code == libvirt.ErrAuthFailed, code == libvirt.ErrAuthUnavailable:
		return "run as a user who may use libvirt's socket, such as one in the group libvirt, and check that the daemon does not ask for SASL"
	case code == libvirt.ErrInternalError, code == libvirt.ErrSystemError:
		return "check the URI's path, and that the driver's daemon runs behind the one that has answered"
	case answered:
		return "check the URI's driver and path"
	}
	return c.target.Remedy(err)
}

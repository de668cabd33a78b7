package server

import (
	"log/slog"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/sidecar"
)

// service answers the methods of the files in proto.
type service struct {
	Options
	hook     sidecar.Hook
	gate     *gate
	shutDown func()
	turn     sync.Mutex
}

func (s *service) handle(_ any, stream grpc.ServerStream) error {
	method, _ := grpc.MethodFromServerStream(stream)
	start := time.Now()
	var request, reply message
	err := stream.RecvMsg(&request)
	if err == nil {
		reply, err = s.answer(method, request)
	}
	if err == nil {
		err = stream.SendMsg(&reply)
	}
	level := map[bool]slog.Level{true: slog.LevelInfo, false: slog.LevelError}[err == nil]
	slog.Log(stream.Context(), level, "call", "method", method, "code", status.Code(err).String(),
		"bytes", len(request), "took", time.Since(start).String())
	return err
}

func (s *service) answer(method string, request message) (reply message, err error) {
	fields, err := request.fields()
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "the request is malformed: %v", err)
	}
	switch method {
	case "/kubevirt.hooks.info.Info/Info":
		s.gate.found()
		point := func(name string) []byte { return message{}.with(1, []byte(name)) }
		return reply.with(1, []byte(s.Name)).with(3, point("OnDefineDomain")).with(3,
			point("Shutdown")).with(4, []byte("v1alpha3")), nil
	case "/kubevirt.hooks.v1alpha3.Callbacks/OnDefineDomain":
		return s.run(fields[1], fields[2], func(vmi sidecar.VMI, d *domainxml.Document) error {
			if err := s.needOrder(vmi, d); err != nil {
				return err
			}
			return s.hook(vmi, d)
		})
	case "/kubevirt.hooks.v1alpha3.Callbacks/Shutdown":
		s.shutDown()
		return nil, nil
	case "/kubevirt.hooks.plugins.v1alpha1.DomainHookService/MutateDomain":
		if kind := string(fields[1]); kind != "libvirt" {
			return nil, status.Errorf(codes.InvalidArgument, "the domain's type is %.40q; this hook takes only libvirt", kind)
		}
		return s.run(fields[2], fields[3], s.hook)
	}
	return nil, status.Errorf(codes.Unimplemented,
		"there is no method %.120q; this is a v1alpha3 hook, and a Plugin's sidecar", method)
}

func (s *service) run(domain, vmi []byte, hook sidecar.Hook) (reply message, err error) {
	if len(domain) == 0 || len(vmi) == 0 {
		return nil, status.Error(codes.InvalidArgument, "the request lacks the domain or the VMI")
	}
	s.turn.Lock()
	defer s.turn.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			err = status.Errorf(codes.Internal, "the hook panicked: %v", cause)
		}
	}()
	code := codes.InvalidArgument // An error is the caller's fault until the hook is reached.
	domain, err = sidecar.Run([]string{"--vmi", string(vmi), "--domain", string(domain)},
		func(vmi sidecar.VMI, d *domainxml.Document) error {
			code = codes.FailedPrecondition
			return hook(vmi, d)
		}, &s.Options.Options)
	if err != nil {
		return nil, status.Error(code, err.Error())
	}
	return reply.with(1, domain), nil
}

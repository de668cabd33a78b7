package libvirt

import "github.com/domkeep/domkeep/internal/syntax"

// Call is one of libvirt's ways to change something that runs.
type Call string

// The values of Call.
const (
	Attach       Call = "attach"
	Detach       Call = "detach"
	UpdateDevice Call = "update-device"
	SetIOTune    Call = "set-iotune"
	SetVCPUs     Call = "set-vcpus"
	PinVCPU      Call = "pin-vcpu"
	SetBalloon   Call = "set-balloon"
	SetMetadata  Call = "set-metadata"
	// UpdateNetwork adds and deletes a network's entries, each whole.
	UpdateNetwork Call = "update-network"
)

// IsPluggable reports whether [Fact.Pluggable] holds for a device.
func (r *Reader) IsPluggable(device *syntax.Node) bool { return r.is(pluggable, ElementAt(device)) }

// LiveCall returns the [Fact.Live] of a setting, or else of the nearest element around it that has one; or "".
func (r *Reader) LiveCall(s Setting) Call {
	found := r.find(live, s)
	for n := s.Node; found == nil && n != nil; n = n.Parent() {
		found = r.find(live, ElementAt(n))
	}
	if found == nil {
		return ""
	}
	return found.Live
}

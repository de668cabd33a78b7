// Package celtest evaluates ../plugin.yaml. It is a module of its own, which keeps cel-go out of the library's.
package celtest

import (
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"libvirt.org/go/libvirtxml"
	"sigs.k8s.io/yaml"
)

// VMI has the Go field names of a VirtualMachineInstance.
type VMI struct{ ObjectMeta }

type ObjectMeta struct {
	Name, Namespace string
	Annotations     map[string]string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// run returns the domain's arguments after the plugin.
func run(t *testing.T, annotations map[string]string, args []string) (after []string) {
	var plugin struct {
		Spec struct {
			DomainHooks []struct {
				Condition string
				CEL       struct{ Expression string }
			}
		}
	}
	must(0, yaml.Unmarshal(must(os.ReadFile("../plugin.yaml")), &plugin))
	env := must(cel.NewEnv(ext.NativeTypes(reflect.TypeFor[*libvirtxml.Domain](), reflect.TypeFor[*VMI]()), cel.Container("libvirtxml"),
		cel.Variable("vmi", cel.ObjectType("celtest.VMI")), cel.Variable("domainSpec", cel.ObjectType("libvirtxml.Domain"))))
	domain := new(libvirtxml.Domain)
	if args != nil {
		domain.QEMUCommandline = new(libvirtxml.DomainQEMUCommandline)
	}
	for _, arg := range args {
		domain.QEMUCommandline.Args = append(domain.QEMUCommandline.Args, libvirtxml.DomainQEMUCommandlineArg{Value: arg})
	}
	evaluate := func(expression string) any {
		ast, issues := env.Compile(expression)
		value, _, err := must(env.Program(must(ast, issues.Err()))).Eval(map[string]any{"vmi": &VMI{ObjectMeta{"alder", "team", annotations}}, "domainSpec": domain})
		return must(value, err).Value()
	}
	hook := plugin.Spec.DomainHooks[0]
	if !evaluate(hook.Condition).(bool) {
		return args
	}
	// What the expression gives is merged in, so it must give nothing but the arguments.
	sparse := evaluate(hook.CEL.Expression).(*libvirtxml.Domain)
	for _, arg := range sparse.QEMUCommandline.Args {
		after = append(after, arg.Value)
	}
	if sparse.QEMUCommandline.Args = nil; !reflect.DeepEqual(sparse, &libvirtxml.Domain{QEMUCommandline: new(libvirtxml.DomainQEMUCommandline)}) {
		t.Errorf("the expression also sets %+v", sparse)
	}
	return after
}

func TestThePluginRestoresIgnitionOnce(t *testing.T) {
	withIgnition := map[string]string{"kubevirt.io/ignitiondata": `{"ignition":{"version":"3.4.0"}}`}
	ignition := []string{"-fw_cfg", "name=opt/com.coreos/config,file=/var/run/kubevirt-ephemeral-disks/ignition-data/team/alder/data.ign"}
	other, flatcar := []string{"-fw_cfg", "name=opt/a,string=b"}, []string{"-fw_cfg", "opt/org.flatcar-linux/config,file=/a"}
	for _, c := range []struct {
		annotations   map[string]string
		before, after []string
	}{
		{withIgnition, nil, ignition},
		{withIgnition, []string{}, ignition},
		{withIgnition, other, slices.Concat(other, ignition)},
		{withIgnition, ignition, ignition},
		{withIgnition, flatcar, flatcar},
		{map[string]string{"kubevirt.io/ignitiondata": "#cloud-config"}, other, other},
		{nil, nil, nil},
	} {
		if got := run(t, c.annotations, c.before); !slices.Equal(got, c.after) {
			t.Errorf("%v, %q: got %q", c.annotations, c.before, got)
		}
	}
}

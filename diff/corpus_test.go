package diff_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/fuzz"
	"github.com/domkeep/domkeep/internal/fuzzing/respell"
	"github.com/domkeep/domkeep/internal/syntax"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/internal/tree"
	"github.com/domkeep/domkeep/internal/xpath"
)

// selected returns the one node that a path must select.
func selected(t *testing.T, d *domainxml.Document, path string) xpath.Match {
	t.Helper()
	x, err := xpath.Parse(path)
	Must(t, err)
	matches, err := x.Select(tree.Root(d), nil)
	if err != nil || len(matches) != 1 {
		t.Fatalf("%s selects %d nodes: %v", path, len(matches), err)
	}
	return matches[0]
}

// respellValues rewrites sizes in bytes, hex as decimal, and UUIDs and MACs in upper case.
func respellValues(t *testing.T, root *syntax.Node) {
	for n := range root.Walk() {
		if kib, err := strconv.ParseUint(n.Text(), 10, 40); err == nil && n.Get("unit") == "KiB" {
			Must(t, n.SetText(fmt.Sprint(kib*1024)))
			Must(t, n.Set("unit", "bytes"))
		}
		for _, a := range slices.Collect(n.Attrs()) {
			if number, err := strconv.ParseUint(a.Value, 0, 32); err == nil && n.Is("address") && n.Get("type") == "pci" {
				Must(t, n.Set(a.Name.Local, fmt.Sprint(number)))
			}
		}
		if n.Is("uuid") && n.Parent() == root {
			Must(t, n.SetText(strings.ToUpper(n.Text())))
		}
		if address := n.Get("address"); n.Is("mac") && address != "" {
			Must(t, n.Set("address", strings.ToUpper(address)))
		}
	}
}

func TestARespelledDomainIsNoDifferent(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(5, 5))
	for _, file := range Corpus(t) {
		d, other := Parse(t, file.Data), Parse(t, file.Data)
		respellValues(t, tree.Root(other))
		for _, style := range []respell.Style{0xffff, respell.Style(r.Uint32())} {
			if report := diff.Compare(d, Parse(t, respell.Write(tree.Root(other), style))); len(report) > 0 {
				t.Errorf("%s in style %b:\n%v", file.Name, style, report)
			}
		}
	}
}

func TestNoVerdictDependsOnSpelling(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(7, 7))
	verdict := func(before, after []byte) (lines []string) {
		loss := new(diff.LossError)
		if err := diff.Check(before, after); !errors.As(err, &loss) {
			Must(t, err)
		}
		for _, c := range loss.Lost {
			lines = append(lines, fmt.Sprint(c.Kind, c.Loss, c.Path))
		}
		return lines
	}
	pairs := [][2][]byte{{Read(t, "cases/verdict-depends-on-space/before.xml"), Read(t, "cases/verdict-depends-on-space/after.xml")}}
	Same(t, fmt.Sprint(verdict(pairs[0][0], pairs[0][1])), fmt.Sprint(verdict(pairs[0][0], Read(t, "cases/verdict-depends-on-space/after-space.xml"))))
	for range 600 {
		entropy := append(Entropy(r, 60), 0, 0, 0)
		before := fuzz.Domain(entropy)
		entropy[r.IntN(len(entropy))]++
		pairs = append(pairs, [2][]byte{before, fuzz.Domain(append(entropy, Entropy(r, 4)...))})
	}
	failing := 0
	for _, pair := range pairs {
		respelled := func(side int) []byte {
			return respell.Write(tree.Root(Parse(t, pair[side])), respell.Style(r.Uint32()))
		}
		want := verdict(pair[0], pair[1])
		for _, other := range [][2][]byte{{pair[0], respelled(1)}, {respelled(0), respelled(1)}} {
			if got := verdict(other[0], other[1]); !slices.Equal(got, want) {
				t.Fatalf("got %q, want %q:\n%s\n%s", got, want, other[0], other[1])
			}
		}
		failing += min(1, len(want))
	}
	Same(t, failing > 100 && failing < 500, true)
}

func TestADoNothingLibvirtxmlRewriteIsNoDifferent(t *testing.T) {
	before := string(Read(t, "node.xml"))
	var domain libvirtxml.Domain
	Must(t, domain.Unmarshal(before))
	after, err := domain.Marshal()
	Must(t, err)
	Same(t, compare(t, before, after).String(), "")
}

func within(n, ancestor *syntax.Node) bool {
	return n != nil && (n == ancestor || within(n.Parent(), ancestor))
}

func TestEverySeededDamageIsReportedAtItsPath(t *testing.T) {
	t.Parallel()
	exact, total := 0, 0
	for i, file := range Corpus(t) {
		r, before := rand.New(rand.NewPCG(uint64(i), 6)), Parse(t, file.Data)
		nodes := slices.Collect(tree.Root(before).Walk())
		for trial := range 8 {
			after, at := before.Clone(), 1+r.IntN(len(nodes)-1)
			n, victim := nodes[at], slices.Collect(tree.Root(after).Walk())[at]
			attrs := slices.DeleteFunc(slices.Collect(n.Attrs()), func(a syntax.Attr) bool { return a.Name.Local == "unit" && a.Value != "0" })
			var attr syntax.Attr
			if len(attrs) > 0 {
				attr = attrs[r.IntN(len(attrs))]
			}
			switch kind := trial % 4; {
			case kind == 0 && (n.Name().Local != "metadata" && n.Name().Local != "commandline" || n.First() != nil):
				attr = syntax.Attr{}
				victim.Remove()
			case kind == 1 && len(attrs) > 0:
				Must(t, victim.EditAttrs(nil, []syntax.Name{attr.Name}))
			case kind == 2 && len(attrs) > 0:
				Must(t, victim.EditAttrs([]syntax.Attr{{Name: attr.Name, Value: "7" + attr.Value}}, nil))
			case kind == 3 && n.HasText() && n.First() == nil:
				attr = syntax.Attr{}
				Must(t, victim.SetText("7"+n.Text()))
			default:
				continue
			}
			total++
			report, best := diff.Compare(before, after), 0
			for _, c := range report {
				if c.Kind == diff.Added {
					selected(t, after, c.Path)
					continue
				}
				// Short of the very node, a change may stand for it: that of its option or
				// address, of an element whose identity went, or of a twin or a child.
				switch m := selected(t, before, c.Path); {
				case m.Node == n && m.Attr == attr.Name:
					best = 2
				case m.Kind == xpath.Element && (within(n, m.Node) && m.Node.Parent() != nil || within(m.Node, n) || m.Node.String() == n.String() || n.Name().Local == "arg"):
					best = max(best, 1)
				}
			}
			if exact += best / 2; best == 0 {
				t.Errorf("%s: damage to %s %v is reported as:\n%v", file.Name, (*domainxml.Element)(n).Path(), attr.Name, report)
			}
		}
	}
	t.Logf("%d damages, %d reported at the very node", total, exact)
	if exact < total*9/10 {
		t.Error("too few are exact")
	}
}

func TestLibxml2AgreesWithThePaths(t *testing.T) {
	if _, err := exec.LookPath("xmllint"); err != nil {
		Missing(t, "xmllint")
	}
	d := Parse(t, "<domain><metadata><a xmlns=\"u'\"><é/><é/></a><p:b/></metadata>"+
		Devices(disk(`a"b`, ""), disk("a&apos;b", ""), disk(`&apos;"]`, ""), disk("x", ""), disk("x", ""), "<disk><target dev='y'/><target dev='a&quot;b'/></disk>", port(1, 1), port(2, 2))+"</domain>")
	nodes := slices.Collect(tree.Root(d).Walk())
	for i, n := range nodes {
		path := (*domainxml.Element)(n).Path()
		Same(t, selected(t, d, path).Node, n)
		cmd := exec.Command("xmllint", "--xpath", fmt.Sprintf("concat(count(%s), ' ', count(%[1]s/preceding::* | %[1]s/ancestor::*))", path), "-")
		cmd.Stdin = strings.NewReader(d.String())
		out, err := cmd.Output()
		Must(t, err)
		Same(t, strings.TrimSpace(string(out)), fmt.Sprint("1 ", i))
	}
}

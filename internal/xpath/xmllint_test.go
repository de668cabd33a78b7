package xpath_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/internal/syntax"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/internal/xpath"
)

// document is spelled as xmllint prints, so that nodes can be compared as text.
const document = `<domain type="kvm" id="7"><!--c1--><name>né x</name><memory unit="KiB"> 1024 </memory><?pi one?><devices>t1<disk type="file" id="1">` +
	`<source file="/a"/><target dev="vda" id="2.5"/></disk>t2<!--c2-->t3<disk type="block" id="2"><target dev="vdb"/><name>3</name></disk><?other two?>` +
	`<interface type="file"><target dev="tap" id="-3"/><source><name>2</name><name/></source></interface></devices><vcpu>2</vcpu></domain>`

type generator struct{ *rand.Rand }

func (g generator) pick(words string) string {
	all := strings.Fields(words)
	return all[g.IntN(len(all))]
}

func (g generator) step(depth int) string {
	step := g.pick("disk disk target name source devices * * node() text() comment() processing-instruction() @type @id @dev @* .. self::node()")
	if step[0] != '@' && !strings.ContainsAny(step, ".:") && g.IntN(3) == 0 {
		step = g.pick("child descendant parent ancestor following-sibling preceding-sibling following preceding self descendant-or-self ancestor-or-self") + "::" + step
	}
	for step[0] != '.' && depth > 0 && g.IntN(3) == 0 {
		step += "[" + []string{g.pick("1 2 3 last() last()-1 position()>1 position()=last()"), g.value(depth-1, ""), g.boolean(depth-1, "")}[g.IntN(3)] + "]"
	}
	return step
}

// nodes returns a node set. A path starts with one of starts, or else is relative.
func (g generator) nodes(depth int, starts string) string {
	switch choice := g.IntN(10); {
	case choice == 0 && depth > 0:
		return g.nodes(depth-1, starts) + " | " + g.nodes(depth-1, starts)
	case choice == 1 && depth > 0:
		return "(" + g.nodes(depth-1, starts) + ")[" + g.pick("1 2 last() position()<3") + "]" + []string{"", "/" + g.step(0)}[g.IntN(2)]
	}
	path := g.step(depth)
	for g.IntN(2) == 0 && !strings.Contains(path, "@") {
		path += g.pick("/ / //") + g.step(depth)
	}
	if starts != "" {
		path = g.pick(starts) + path
	}
	return path
}

func (g generator) value(depth int, starts string) string {
	if depth <= 0 {
		return []string{g.pick("0 1 2 2.5 -3 'file' 'vda' '2' '' 'v' true()"), g.nodes(0, starts)}[g.IntN(2)]
	}
	v, nodes := func() string { return g.value(depth-1, starts) }, func() string { return g.nodes(depth-1, starts) }
	switch g.IntN(9) {
	case 0:
		return g.pick("count name local-name sum namespace-uri") + "(" + nodes() + ")"
	case 1:
		return g.pick("string string-length normalize-space number floor ceiling round") + "(" + v() + ")"
	case 2:
		return g.pick("concat substring-before substring-after substring") + "(" + v() + ", " + v() + ")"
	case 3:
		return g.pick("translate substring concat") + "(" + v() + ", " + v() + ", " + v() + ")"
	case 4:
		// A third would show that libxml2 prints fewer digits than the standard asks for.
		return "(" + v() + []string{" " + g.pick("+ - * mod") + " " + v(), " div " + g.pick("2 0 -4")}[g.IntN(5)/4] + ")"
	case 5:
		return "(" + g.boolean(depth, starts) + ")"
	case 6:
		return g.pick("name() local-name() string() string-length() normalize-space()")
	}
	return "(" + nodes() + ")"
}

func (g generator) boolean(depth int, starts string) string {
	v := func() string { return "(" + g.value(depth-1, starts) + ")" }
	switch g.IntN(6) {
	case 0:
		return g.pick("not boolean") + "(" + v() + ")"
	case 1:
		return g.pick("contains starts-with") + "(" + v() + ", " + v() + ")"
	case 2:
		return v() + " " + g.pick("and or") + " " + v()
	}
	return v() + " " + g.pick("= = != < > <= >=") + " " + v()
}

func printed(matches []xpath.Match) (text string) {
	for _, m := range matches {
		switch m.Kind {
		case xpath.Element:
			text += m.Node.String()
		case xpath.Document:
			text += "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" + m.Node.String() + "\n"
		case xpath.Attribute:
			text += fmt.Sprintf(" %s=%q", m.Attr.Local, m.Value)
		case xpath.Comment:
			text += "<!--" + m.Value + "-->"
		case xpath.Instruction:
			text += "<?" + m.Value + "?>"
		default:
			text += m.Value
		}
		text += "\n"
	}
	return text
}

func selectIn(root *syntax.Node, expression string) ([]xpath.Match, error) {
	x, err := xpath.Parse(expression)
	if err != nil {
		return nil, err
	}
	return x.Select(root, nil)
}

// closeEnough allows for xmllint's printing of six digits.
func closeEnough(a, b string) bool {
	x, errX := strconv.ParseFloat(strings.TrimSpace(a), 64)
	y, errY := strconv.ParseFloat(strings.TrimSpace(b), 64)
	return a == b || errX == nil && errY == nil && math.Abs(x-y) <= math.Abs(x)/1e5
}

func TestAPositionIsInDocumentOrder(t *testing.T) {
	root := (*syntax.Node)(Parse(t, `<domain i="0"><a i="1"><b k="1"/><a><b k="3"/></a><b/></a><c k="2"/><c k="4"/></domain>`).Root())
	for expression, want := range map[string]string{
		"string((//*[@k>0])[1]/@k)": "1", "name(//*[@k>0])": "b", "string(//b/ancestor::*/@i)": "0", "string((//a/b)[2]/@k)": "3",
		"count(//a[(.//*[@k>0])[1]/@k=1])": "1", "string((//c[@k>0])[last()]/@k)": "4", "string-join(//c/@k | //b/@k, '')": "1324",
		"string(//b[@k=3]/ancestor::*[2]/@i)": "1", "string(//c[1]/preceding::*[2]/@k)": "3", "string(reverse(//c)[1]/@k)": "4",
	} {
		matches, err := selectIn(root, expression)
		Must(t, err)
		Same(t, expression+" = "+printed(matches), expression+" = "+want+"\n")
	}
}

func TestAnEvaluationEnds(t *testing.T) {
	root := (*syntax.Node)(Parse(t, Domain(strings.Repeat("<a/>", 20000))).Root())
	for _, expression := range []string{"//a[//a[//a]]", strings.Repeat("replace(", 9) + "'a'" + strings.Repeat(", '', '0123456789')", 9)} {
		_, err := selectIn(root, expression)
		Fails(t, err, "too many steps")
	}
}

// fileForXmllint writes the document, or skips the test without xmllint.
func fileForXmllint(t *testing.T) string {
	t.Helper()
	if _, err := exec.LookPath("xmllint"); err != nil {
		Missing(t, "xmllint")
	}
	file := filepath.Join(t.TempDir(), "domain.xml")
	Must(t, os.WriteFile(file, []byte(`<?xml version="1.0" encoding="UTF-8"?>`+document), 0o600))
	return file
}

func expressionCount(t *testing.T) int {
	t.Helper()
	count, err := strconv.Atoi(cmp.Or(os.Getenv("DOMKEEP_XPATHS"), "1500"))
	Must(t, err)
	return count
}

func TestXmllintAgrees(t *testing.T) {
	file := fileForXmllint(t)
	root, g := (*syntax.Node)(Parse(t, document).Root()), generator{rand.New(rand.NewPCG(1, 1))}
	for i := range expressionCount(t) {
		const starts = "// // /domain/ /domain/devices/ //disk/"
		expression := []string{g.nodes(1, starts), g.nodes(2, starts), g.value(2, starts)}[i%3]
		// From an attribute, libxml2 leaves its element's children out of the following axis, against the standard.
		if _, rest, _ := strings.Cut(expression, "@"); strings.Contains(rest, "following::") {
			continue
		}
		want, _ := exec.Command("xmllint", "--xpath", expression, file).Output() // an empty set is an error to it
		if matches, err := selectIn(root, expression); err != nil || !closeEnough(printed(matches), string(want)) {
			t.Errorf("%s: got %.200q, %v; want %.200q", expression, printed(matches), err, want)
		}
	}
}

func TestATypoThatXmllintRefusesIsRefused(t *testing.T) {
	file := fileForXmllint(t)
	root, g := (*syntax.Node)(Parse(t, document).Root()), generator{rand.New(rand.NewPCG(2, 2))}
	for range expressionCount(t) {
		expression := g.nodes(1, "// /domain/ /domain/devices/")
		at := g.IntN(len(expression))
		expression = expression[:at] + g.pick(`( ) ) [ ] / | @ : ' " , = . * ! $`)[:g.IntN(2)] + expression[at+g.IntN(2):]
		if matches, err := selectIn(root, expression); err == nil {
			if out, _ := exec.Command("xmllint", "--xpath", expression, file).CombinedOutput(); strings.Contains(string(out), "XPath error") {
				t.Errorf("%s is taken, with %d matches; xmllint says %.50q", expression, len(matches), out)
			}
		}
	}
}

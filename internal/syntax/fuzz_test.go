package syntax

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/beevik/etree"
)

func addSeeds(f *testing.F) {
	for _, input := range seedInputs() {
		f.Add([]byte(input))
	}
}

func seedInputs() []string {
	inputs := slices.Clone(wellFormed)
	for _, c := range malformed {
		inputs = append(inputs, c.input)
	}
	return inputs
}

func FuzzPrintReturnsInput(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := Parse(data)
		if err != nil {
			var positioned *Error
			if !errors.As(err, &positioned) || positioned.Line < 1 || positioned.Column < 1 || Printable(err.Error()) != err.Error() {
				t.Fatalf("a poor error: %q", err)
			}
			return
		}
		again := mustParse(t, d.String())
		if !slices.Equal(events(again.Root), events(d.Root)) {
			t.Fatalf("String changed the meaning: %q", d.String())
		}
		if !bytes.Equal(d.Bytes(), data) || reprint(d) != string(data) {
			t.Fatalf("printed as %q", d.Bytes())
		}
	})
}

// events lists what a tree means: each element's spelling, attributes and own text.
func events(root *Node) []string {
	var list []string
	for n := range root.Walk() {
		event := n.Tag()
		for a := n.rawAttrs(); a.next(); {
			event += fmt.Sprintf(" %s=%q", a.name(), n.decodeValue(a.value()))
		}
		list = append(list, fmt.Sprintf("%s %q", event, n.Text()))
	}
	return list
}

func stdlibEvents(data string) ([]string, error) {
	spell := func(name xml.Name) string {
		if name.Space == "" {
			return name.Local
		}
		return name.Space + ":" + name.Local
	}
	var list, texts []string
	var open []int
	for decoder := xml.NewDecoder(strings.NewReader(data)); ; {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			event := spell(token.Name)
			for _, a := range token.Attr {
				event += fmt.Sprintf(" %s=%q", spell(a.Name), a.Value)
			}
			open, list, texts = append(open, len(list)), append(list, event), append(texts, "")
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			if len(open) > 0 {
				texts[open[len(open)-1]] += string(token)
			}
		}
	}
	for i := range list {
		list[i] += fmt.Sprintf(" %q", texts[i])
	}
	return list, nil
}

func etreeEvents(e *etree.Element) []string {
	event, text := e.FullTag(), ""
	for _, a := range e.Attr {
		event += fmt.Sprintf(" %s=%q", a.FullKey(), a.Value)
	}
	var below []string
	for _, token := range e.Child {
		switch token := token.(type) {
		case *etree.CharData:
			text += token.Data
		case *etree.Element:
			below = append(below, etreeEvents(token)...)
		}
	}
	return append([]string{fmt.Sprintf("%s %q", event, text)}, below...)
}

// The causes for which we refuse, and encoding/xml does not look. docs/guarantees.md lists them.
var stdlibOverlooks = regexp.MustCompile(`is empty|holds no element|expected the root|second|text follows|appears twice|expected a space|very first|malformed XML decl|` +
	`DOCTYPE|neither a comment|needs a name|cannot hold|is not UTF-8|nested more|encoding|UTF-16`)

func FuzzAgreesWithOtherParsers(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		d, err := Parse(data)
		if err != nil {
			decoder, theirs := xml.NewDecoder(bytes.NewReader(data)), error(nil)
			for theirs == nil {
				_, theirs = decoder.Token()
			}
			if errors.Is(theirs, io.EOF) && !stdlibOverlooks.MatchString(err.Error()) {
				t.Fatalf("only we refuse it: %v", err)
			}
			return
		}
		// Those parsers know neither other encodings nor the normalisation of attributes.
		text := d.Root.Normalized()
		theirs, err := stdlibEvents(text)
		if err != nil {
			// They have the fourth edition's names, and allow one colon.
			if oddName := slices.ContainsFunc(events(d.Root), func(e string) bool { return strings.Count(e, ":") > 1 }) || !isASCII(text); !oddName && !strings.Contains(text, "<?xml") {
				t.Fatalf("only we accept it: %v", err)
			}
			return
		}
		if ours := events(d.Root); !slices.Equal(ours, theirs) {
			t.Fatalf("we read %q\nencoding/xml %q", ours, theirs)
		}
		tree := etree.NewDocument()
		tree.ReadSettings.PreserveDuplicateAttrs = true
		if err := tree.ReadFromString(text); err != nil || !slices.Equal(etreeEvents(tree.Root()), theirs) {
			t.Fatalf("etree differs: %v", err)
		}
	})
}

// savedInputs returns the inputs that the fuzzers above have stored.
func savedInputs(t *testing.T) []string {
	files, err := filepath.Glob("testdata/fuzz/Fuzz[PA]*/*")
	if err != nil {
		t.Fatal(err)
	}
	if extra := os.Getenv("DOMKEEP_FUZZ_CACHE"); extra != "" {
		more, _ := filepath.Glob(extra + "/Fuzz[PA]*/*")
		files = append(files, more...)
	}
	var inputs []string
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		_, literal, _ := strings.Cut(strings.TrimSpace(string(data)), "[]byte(")
		input, err := strconv.Unquote(strings.TrimSuffix(literal, ")"))
		if err != nil {
			t.Fatal(file, err)
		}
		inputs = append(inputs, input)
	}
	return inputs
}

// The causes for which we refuse, and libxml2 does not. docs/guarantees.md lists them.
var libxml2Overlooks = regexp.MustCompile(`internal subset|unsupported encoding|contradicts|nested more|half a |malformed XML decl|malformed DOCTYPE`)

func TestAgreesWithXmllint(t *testing.T) {
	if _, err := exec.LookPath("xmllint"); err != nil {
		if os.Getenv("DOMKEEP_REQUIRE_ALL") != "" {
			t.Fatal(err)
		}
		t.Skip("this test needs xmllint")
	}
	xmllint := func(input string, args ...string) (string, error) {
		cmd := exec.Command("xmllint", append(append([]string{"--nonet"}, args...), "-")...)
		cmd.Stdin = strings.NewReader(input)
		out, err := cmd.Output()
		return string(out), err
	}
	for _, input := range append(seedInputs(), savedInputs(t)...) {
		d, ours := Parse([]byte(input))
		_, theirs := xmllint(input, "--noout")
		switch {
		case ours != nil && theirs == nil:
			stopsAtNUL := strings.Contains(input, "\x00")
			mayBeInDTD := strings.Contains(input, "<!DOCTYPE") && strings.Contains(ours.Error(), "undefined entity")
			if !libxml2Overlooks.MatchString(ours.Error()) && !stopsAtNUL && !mayBeInDTD {
				t.Errorf("%.200q: only we refuse it: %v", input, ours)
			}
		case ours == nil && theirs != nil:
			if !hasForeignLabel(input) { // unassigned bytes of windows-1252, and UTF-8 under a wrong label
				t.Errorf("%.200q: only we accept it", input)
			}
		case ours == nil && d.Root.First() == nil:
			values := ""
			for a := range d.Root.Attrs() {
				values = a.Value
				break
			}
			got, err := xmllint(d.String(), "--xpath", "concat(/*/@*[1], '|', /*)")
			if want := values + "|" + d.Root.Text(); err != nil || strings.TrimSuffix(got, "\n") != want {
				t.Errorf("%.200q: we read %q, libxml2 %q (%v)", input, want, got, err)
			}
		}
	}
}

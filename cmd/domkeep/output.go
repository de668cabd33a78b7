package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
)

// stream is an output that remembers its first error.
type stream struct {
	w                io.Writer
	screen           bool // a person reads it
	terminal, colour bool // and it takes escape sequences
	compact          bool // each JSON value takes one line
	used             bool // something has been written
	err              error
}

func newStream(w io.Writer) *stream {
	file, ok := w.(*os.File)
	screen := ok && term.IsTerminal(int(file.Fd()))
	terminal := screen && os.Getenv("TERM") != "dumb"
	return &stream{w: w, screen: screen, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == ""}
}

func (s *stream) Write(data []byte) (int, error) {
	s.raw(data)
	return len(data), s.err
}

func (s *stream) raw(data []byte) {
	if s.err == nil {
		_, s.err = s.w.Write(data)
		s.used = true
	}
}

// text prints lines. Only line ends and tabs get through as control characters.
func (s *stream) text(text string) {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		cells := strings.Split(line, "\t")
		for k, cell := range cells {
			cells[k] = domainxml.Printable(cell)
		}
		lines[i] = strings.Join(cells, "\t")
	}
	s.raw([]byte(strings.Join(lines, "\n") + "\n"))
}

// value prints a text as it is, unless that could steer a terminal.
func (s *stream) value(text string) {
	if s.screen {
		s.text(text)
	} else {
		s.raw([]byte(text + "\n"))
	}
}

type colour string

const (
	plain   colour = ""
	boldRed colour = "1;31"
	red     colour = "31"
	green   colour = "32"
	yellow  colour = "33"
	cyan    colour = "36"
)

// line prints one line, with every control character escaped.
func (s *stream) line(c colour, text string) {
	text = domainxml.Printable(text)
	if s.colour && c != plain {
		text = "\x1b[" + string(c) + "m" + text + "\x1b[0m"
	}
	s.raw([]byte(text + "\n"))
}

// printJSON prints value, with escapes for all that could steer a terminal.
func printJSON[T any](s *stream, value T) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if !s.compact {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(value); err != nil {
		s.err = err
	}
	var out []byte
	for _, r := range buffer.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	s.raw(out)
}

// maxLines is the most that a report for a person lists of one file.
const maxLines = 1000

// rest counts what a report on total items leaves out.
func (s *stream) rest(prefix string, total int, noun string) {
	if total > maxLines {
		s.line(plain, prefix+"and "+count(total-maxLines, "more "+noun))
	}
}

// progress replaces the last line of a terminal, or clears it.
func (s *stream) progress(text string) {
	if s.terminal {
		s.raw([]byte("\r\x1b[K" + text))
	}
}

// printChanges prints a line for each change, the losses first.
func printChanges(s *stream, prefix string, report diff.Report) {
	sorted := append(report.Lost(), slices.DeleteFunc(slices.Clone(report), diff.Change.Lost)...)
	for _, c := range sorted[:min(len(sorted), maxLines)] {
		switch {
		case c.Lost(), c.Held:
			s.line(boldRed, prefix+"! "+c.String())
		case c.Kind == diff.Added:
			s.line(green, prefix+"+ "+c.String())
		case c.Kind == diff.Removed:
			s.line(red, prefix+"- "+c.String())
		default:
			s.line(yellow, prefix+"~ "+c.String())
		}
	}
	s.rest(prefix, len(sorted), "change")
}

func (a *app) printReport(s *stream, report diff.Report) {
	if a.json {
		printJSON(s, append(diff.Report{}, report...))
	} else {
		printChanges(s, "", report)
	}
}

// printPreview prints what an edit changes.
func (a *app) printPreview(compared diff.Report) {
	a.printReport(a.stdout, *cmp.Or(a.planned, &compared))
}

// printFound prints a report whose changes are findings.
func (a *app) printFound(report diff.Report) {
	a.printReport(a.stdout, report)
	if len(report) > 0 {
		a.found()
	}
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

package sidecar_test

import (
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/domainxml/xpath"
	. "github.com/domkeep/domkeep/internal/test/testkit"
	"github.com/domkeep/domkeep/qemuns"
	"github.com/domkeep/domkeep/sidecar"
)

const vmi = `{"metadata":{"name":"n","namespace":"s","labels":{"l":"1"},"annotations":{"a":"2"}},"spec":{}}`

func TestTheHookGetsTheVMI(t *testing.T) {
	out, err := sidecar.Run([]string{"--future", "x", "--domain=" + Domain(), "-vmi", vmi}, func(v sidecar.VMI, _ *domainxml.Document) error {
		Same(t, fmt.Sprintln(v.Name, v.Namespace, v.Labels, v.Annotations, string(v.Raw)), "n s map[l:1] map[a:2] "+vmi+"\n")
		return nil
	}, nil)
	Must(t, err)
	Same(t, string(out), Domain())
}

func TestALossNeedsTheAuthorsWord(t *testing.T) {
	args := []string{"--vmi", vmi, "--domain", Domain(Args("-S"))}
	drop := func(_ sidecar.VMI, d *domainxml.Document) error { return qemuns.SetArgs(d, nil) }
	out, err := sidecar.Run(args, drop, nil)
	var loss *diff.LossError
	Fails(t, err, "s/n", "Options.Allow", "-S")
	Same(t, errors.As(err, &loss) && out == nil, true)

	out, err = sidecar.Run(args, drop, &sidecar.Options{Allow: func(c diff.Change) bool { return c.Old == "-S" }})
	Must(t, err)
	Same(t, string(out), Domain())
}

func TestAnOverrideThatTheHookAppendsIsLoggedAndPasses(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	out, err := sidecar.Run([]string{"--vmi", vmi, "--domain", Domain(Args("-cpu", "a"))}, func(_ sidecar.VMI, d *domainxml.Document) error {
		return qemuns.SetArgs(d, append(qemuns.Args(d), "-cpu", "b"))
	}, nil)
	Must(t, err)
	Same(t, string(out), Domain(Args("-cpu", "a", "-cpu", "b")))
	Contains(t, logged.String(), "WARN", "a later -cpu overrides it")
}

func TestBadInput(t *testing.T) {
	for want, args := range map[string][]string{
		"--vmi is missing":    nil,
		"--domain is missing": {"--vmi", vmi, "--domain"},
		"JSON object":         {"--vmi", "null", "--domain", Domain()},
		"unexpected end":      {"--vmi", "{", "--domain", Domain()},
		"line 1, column 9":    {"--vmi", vmi, "--domain", "<domain>"},
		"VMI s/n: mine":       {"--vmi", vmi, "--domain", Domain()},
	} {
		_, err := sidecar.Run(args, func(sidecar.VMI, *domainxml.Document) error { return errors.New("mine") }, nil)
		Fails(t, err, want)
	}
}

func TestAHookThatRemovesMoreThanAReportHolds(t *testing.T) {
	const name = "aVeryLongNameOfAnElementThatMakesEachPathLong"
	deep := strings.Repeat("<"+name+">", 200) + strings.Repeat("<x/>", 4000) + strings.Repeat("</"+name+">", 200)
	domain := Domain("<metadata><a xmlns='urn:a'>"+deep+"</a></metadata>", Args("-S"))
	_, err := sidecar.Run([]string{"--vmi", "{}", "--domain", domain}, func(_ sidecar.VMI, d *domainxml.Document) error {
		return errors.Join(xpath.Remove(d, "//*[local-name()='x']", nil), qemuns.SetArgs(d, nil))
	}, nil)
	Fails(t, err, "QEMU option removed: -S")
}

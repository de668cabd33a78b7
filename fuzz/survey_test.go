package fuzz

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"libvirt.org/go/libvirtxml"

	"github.com/domkeep/domkeep/diff"
	"github.com/domkeep/domkeep/domainxml"
	"github.com/domkeep/domkeep/internal/fuzzing/specimen"
	"github.com/domkeep/domkeep/internal/fuzzing/trial"
	kit "github.com/domkeep/domkeep/internal/test/testkit"
)

func unchanged(data []byte) ([]byte, error) { return data, nil }

func rejecting(text string, next rewrite) rewrite {
	return func(data []byte) ([]byte, error) {
		if bytes.Contains(data, []byte(text)) {
			return nil, errors.New("not supported")
		}
		return next(data)
	}
}

var dropIOTune = replacing(`(?s)<iotune>.*?</iotune>`, "")

func TestSurveyListsExactlyWhatARewriteLoses(t *testing.T) {
	for want, r := range map[string]rewrite{
		"":                                       unchanged,
		"dropped  /domain/devices/disk/iotune\n": dropIOTune,
		"dropped  /domain/clock/timer/catchup/@slew\n":                              replacing(` slew='\d+'`, ""),
		"dropped  /domain/currentMemory/@unit\n":                                    replacing(`<currentMemory unit='\w+'`, "<currentMemory"),
		"altered  /domain/title\n":                                                  replacing(`<title>`, "<title>x"),
		"dropped  /domain/devices/rng[2]\n":                                         replacing(`(?s)(</rng>)\s*<rng.*</rng>`, "$1"),
		"dropped  /domain/devices/disk/iotune\nrejected /domain/devices/disk/wwn\n": rejecting("<wwn>", dropIOTune),
	} {
		got, err := Survey(r)
		kit.Must(t, err)
		kit.Same(t, got.String(), want)
	}
}

func TestSurveyFailsOnARewriteThatGivesNoAnswer(t *testing.T) {
	for want, r := range map[string]rewrite{
		"is nil": nil, "rejected every domain": rejecting("<", nil), "panicked": rejecting("\x00", nil), "is malformed": replacing("</iotune>", ""),
	} {
		_, err := Survey(r)
		kit.Fails(t, err, want)
	}
}

func TestStrictFailsOnAnySettingThatIsDropped(t *testing.T) {
	kit.Same(t, firstFailure(dropIOTune, Options{}), "")
	kit.Same(t, firstFailure(unchanged, Options{Strict: true}), "")
	kit.Same(t, firstFailure(dropIOTune, Options{Strict: true, Allow: func(c diff.Change) bool { return strings.HasSuffix(c.Path, "/iotune") }}), "")
	for _, r := range []rewrite{dropIOTune, rejecting("<wwn>", dropIOTune)} {
		report := firstFailure(r, Options{Strict: true})
		if kit.Contains(t, report, "dropped a setting", "iotune removed"); strings.Count(report, "\n") > 30 {
			t.Errorf("this is not minimal:\n%s", report)
		}
	}
}

func throughLibvirtxml(data []byte) ([]byte, error) {
	var domain libvirtxml.Domain
	if err := domain.Unmarshal(string(data)); err != nil {
		return nil, err
	}
	text, err := domain.Marshal()
	return []byte(text), err
}

func TestTheManualHasTheSurveys(t *testing.T) {
	manual, err := os.ReadFile(kit.Path("docs/testing.md"))
	kit.Must(t, err)
	if os.Getenv("DOMKEEP_NEWER") != "" {
		t.Skip("the manual is about the libvirtxml in go.mod")
	}
	for _, r := range []rewrite{throughLibvirtxml, stockLauncher} {
		findings, err := Survey(r)
		kit.Must(t, err)
		count := map[Finding]int{}
		for _, c := range findings {
			count[Finding{Outcome: c.Outcome, Sometimes: c.Sometimes && c.Outcome == Dropped}]++
		}
		t.Log(findings)
		kit.Contains(t, string(manual), fmt.Sprintf("| %d | %d | %d | %d |",
			count[Finding{Outcome: Dropped}], count[Finding{Outcome: Dropped, Sometimes: true}], count[Finding{Outcome: Altered}], count[Finding{Outcome: Rejected}]))
	}
}

func TestASweepListsJustWhatIsRefused(t *testing.T) {
	onlyQ35 := func(data []byte) ([]byte, error) {
		if !bytes.Contains(data, []byte("q35")) {
			return nil, errors.New("not supported")
		}
		return dropIOTune(data)
	}
	for _, c := range []struct {
		rewrite rewrite
		want    string
	}{
		{dropIOTune, "[]"},
		{rejecting("<hostdev", dropIOTune), "[/domain/devices/hostdev]"},
		{rejecting(" copy_on_read=", rejecting(" detect_zeroes=", rejecting("<catchup", dropIOTune))),
			"[/domain/clock/timer/catchup /domain/devices/disk/driver/@copy_on_read /domain/devices/disk/driver/@detect_zeroes]"},
		{rejecting(" rawio=", dropIOTune), "[/domain/devices/disk/@rawio /domain/devices/hostdev/@rawio]"},
		{rejecting("type='egl-headless'", dropIOTune), "[/domain/devices/graphics[@type='egl-headless']]"},
		{onlyQ35, "[]"},
	} {
		var taken []byte
		search := trial.NewSearch(trial.Trial{
			Rewrite: func(domain []byte) ([]byte, error) {
				out, err := c.rewrite(domain)
				if err == nil {
					taken = append(taken, domain...)
				}
				return out, err
			},
			Policy: func(*domainxml.Document) diff.Policy { return diff.Policy{Strict: true} },
		}, 1)
		search.Sweep(func() bool { return true })
		t.Logf("%d tries for %v", search.Tried, search.Refused())
		kit.Contains(t, fmt.Sprint(search.Refused()), c.want)
		kit.Same(t, fmt.Sprint(search.Swept, search.Lost()), "true [/domain/devices/disk/iotune]")
		for _, name := range regexp.MustCompile(`<\w+`).FindAll(bytes.Join(specimen.Sweep(), nil), -1) {
			if c.want == "[]" && !bytes.Contains(taken, name) {
				t.Fatalf("%s was never tested", name)
			}
		}
	}
}

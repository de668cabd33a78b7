package laws

import (
	"encoding/xml"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/domkeep/domkeep/internal/test/testkit"
)

// script hands out the fuzzer's bytes as choices, and 0 when they are used up.
type script []byte

func (s *script) pick(n int) int {
	if len(*s) == 0 {
		return 0
	}
	choice := int((*s)[0]) % n
	*s = (*s)[1:]
	return choice
}

func oneOf[T any](s *script, choices ...T) T { return choices[s.pick(len(choices))] }

// fuzzScripts runs a law on 200 seeded scripts, and under -fuzz on more.
func fuzzScripts(f *testing.F, law func(*testing.T, *script)) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		f.Add(Entropy(r, 64))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := script(data)
		law(t, &s)
	})
}

// facts is a domain as a flat table, such as "disk vda": "x". Each value stands in an attribute or a text.
type facts map[string]string

var keys = []string{"title t", "disk vda", "disk vdb", "disk sda", "nic 01", "nic 02", "app a", "app b", "device a", "device b", "entry a", "entry b", "env A", "env B"}

func (s *script) value() string { return oneOf(s, "x", "y", "zz", "é") }

func (s *script) facts(most int) facts {
	f := facts{}
	for range s.pick(most + 1) {
		f[oneOf(s, keys...)] = s.value()
	}
	return f
}

func (f facts) String() string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(f)) {
		lines = append(lines, key+"="+f[key])
	}
	return strings.Join(lines, "\n")
}

// xml writes the facts in one of several spellings.
func (f facts) xml(s *script) string {
	gap := oneOf(s, "", "\n  ", "\r\n\t<!-- note -->")
	part := map[string]string{}
	for _, key := range keys {
		kind, name, _ := strings.Cut(key, " ")
		if value, ok := f[key]; ok {
			place, format, _ := strings.Cut(map[string]string{
				"title":  "top <title>%[2]s</title>",
				"disk":   "devices <disk type='file'><source file='/%[1]s/%[2]s'/><target dev='%[1]s'/></disk>",
				"nic":    "devices <interface type='bridge'><mac address='52:54:00:00:00:%s'/><source bridge='%s'/></interface>",
				"app":    "metadata <%[1]s xmlns='urn:%[1]s' v='%[2]s'/>",
				"device": "qemu:commandline <qemu:arg value='-device'/><qemu:arg value='d,id=%s,v=%s'/>",
				"entry":  "qemu:commandline <qemu:arg value='-fw_cfg'/><qemu:arg value='name=opt/%s,string=%s'/>",
				"env":    "qemu:commandline <qemu:env name='%s' value='%s'/>",
			}[kind], " ")
			part[place] += gap + fmt.Sprintf(format, name, value)
		}
	}
	text := part["top"]
	for _, block := range []string{"metadata", "devices", "qemu:commandline"} {
		if part[block] != "" {
			text += gap + "<" + block + ">" + part[block] + "</" + block + ">"
		}
	}
	text = "<domain type='qemu' " + QEMU + "><name>t</name>" + text + "</domain>"
	return strings.ReplaceAll(text, "'", oneOf(s, "'", `"`))
}

type attrs struct {
	XMLName xml.Name
	File    string `xml:"file,attr"`
	Dev     string `xml:"dev,attr"`
	Address string `xml:"address,attr"`
	Bridge  string `xml:"bridge,attr"`
	Name    string `xml:"name,attr"`
	Value   string `xml:"value,attr"`
	V       string `xml:"v,attr"`
}

// seen is what encoding/xml reads of a domain.
type seen struct {
	Titles   []string `xml:"title"`
	Metadata struct {
		Apps []attrs `xml:",any"`
	} `xml:"metadata"`
	Disks []struct {
		Source attrs `xml:"source"`
		Target attrs `xml:"target"`
	} `xml:"devices>disk"`
	NICs []struct {
		MAC    attrs `xml:"mac"`
		Source attrs `xml:"source"`
	} `xml:"devices>interface"`
	CommandLine struct {
		Args []attrs `xml:"http://libvirt.org/schemas/domain/qemu/1.0 arg"`
		Env  []attrs `xml:"http://libvirt.org/schemas/domain/qemu/1.0 env"`
	} `xml:"http://libvirt.org/schemas/domain/qemu/1.0 commandline"`
}

func decode[T any](t *testing.T, text string) (v T) {
	t.Helper()
	Must(t, xml.Unmarshal([]byte(text), &v))
	return v
}

func (v seen) args() (args []string) {
	for _, arg := range v.CommandLine.Args {
		args = append(args, arg.Value)
	}
	return args
}

var asFact = strings.NewReplacer("-device d,id=", "device ", "-fw_cfg name=opt/", "entry ", ",v=", "=", ",string=", "=")

// factsIn reads a domain. What it has twice shows as one value with both.
func factsIn(t *testing.T, text string) facts {
	t.Helper()
	f, v := facts{}, decode[seen](t, text)
	for _, title := range v.Titles {
		f["title t"] += title
	}
	for _, app := range v.Metadata.Apps {
		f["app "+strings.TrimPrefix(app.XMLName.Space, "urn:")] += app.V
	}
	for _, disk := range v.Disks {
		f["disk "+disk.Target.Dev] += strings.TrimPrefix(disk.Source.File, "/"+disk.Target.Dev+"/")
	}
	for _, nic := range v.NICs {
		f["nic "+strings.TrimPrefix(nic.MAC.Address, "52:54:00:00:00:")] += nic.Source.Bridge
	}
	for _, env := range v.CommandLine.Env {
		f["env "+env.Name] += env.Value
	}
	for option := range slices.Chunk(v.args(), 2) {
		key, value, _ := strings.Cut(asFact.Replace(strings.Join(option, " ")), "=")
		f[key] += value
	}
	return f
}

package remote

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/domkeep/domkeep/internal/syntax"
)

// conf holds the settings of libvirt.conf. A setting that is no list has one value.
type conf map[string][]string

const (
	confGap   = `(?:\s|#.*)*`
	confValue = `"""(?s:.*?)"""|"[^"\n]*"|'[^'\n]*'|[-+]?\d+`
	confList  = `\[` + confGap + `(?:(?:` + confValue + `)` + confGap + `,?` + confGap + `)*\]`
)

var (
	confGaps    = regexp.MustCompile(`^(?:\s|;|#.*)*`)
	confSetting = regexp.MustCompile(`^([A-Za-z]\w*)[ \t]*=[ \t]*(` + confValue + `|` + confList + `)`)
	confItem    = regexp.MustCompile(`#.*|` + confValue)
)

// readConf reads the libvirt.conf that virsh would, if there is one.
func readConf() (conf, error) {
	path := "/etc/libvirt/libvirt.conf"
	if os.Geteuid() != 0 {
		path = userPath("XDG_CONFIG_HOME", ".config", "libvirt/libvirt.conf")
	}
	if !exists(path) {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; it may say what the URI means, so make it readable", err)
	}
	c, err := parseConf(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func parseConf(data []byte) (conf, error) {
	text, err := syntax.DecodeText(data)
	if err != nil {
		return nil, err
	}
	c := conf{}
	for rest := confGaps.ReplaceAllString(text, ""); rest != ""; {
		setting := confSetting.FindStringSubmatch(rest)
		if setting == nil {
			line := 1 + strings.Count(strings.TrimSuffix(text, rest), "\n")
			return nil, fmt.Errorf(`line %d is no setting; write name = "value", or name = ["one", "two"]`, line)
		}
		if _, earlier := c[setting[1]]; !earlier { // If a setting occurs twice, libvirt takes the first.
			c[setting[1]] = confValues(setting[2])
		}
		rest = confGaps.ReplaceAllString(rest[len(setting[0]):], "")
	}
	return c, c.check()
}

func confValues(text string) (values []string) {
	for _, item := range confItem.FindAllString(text, -1) {
		if item[0] == '"' || item[0] == '\'' {
			values = append(values, strings.Trim(item, item[:1]))
		}
	}
	return values
}

func (c conf) check() error {
	for _, name := range []string{"mode", "proxy"} {
		if value := c.value("remote_" + name); value != "" && !slices.Contains(choices[name], value) {
			return fmt.Errorf("remote_%s is %q; write one of %s", name, value, strings.Join(choices[name], ", "))
		}
	}
	return nil
}

func (c conf) value(name string) string { return cmp.Or(c[name]...) }

// resolveAlias returns the URI that an alias stands for, and any other text as it is.
func (c conf) resolveAlias(name string) string {
	for _, entry := range c["uri_aliases"] {
		if alias, uri, _ := strings.Cut(entry, "="); alias == name && !strings.Contains(name, ":") {
			return uri
		}
	}
	return name
}

// userPath returns the path of a file below the folder in an environment variable, or else below a folder
// in the user's home. It is "" for a user without a home, as in many containers.
func userPath(variable, inHome, file string) string {
	if folder := os.Getenv(variable); folder != "" {
		return filepath.Join(folder, file)
	}
	return homePath(filepath.Join(inHome, file))
}

func homePath(file string) string {
	home := os.Getenv("HOME")
	if home == "" {
		current, err := user.Current()
		if err != nil {
			return ""
		}
		home = current.HomeDir
	}
	return filepath.Join(home, file)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

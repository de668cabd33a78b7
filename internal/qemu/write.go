package qemu

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/libvirt/domain"
	"github.com/domkeep/domkeep/internal/locate"
	"github.com/domkeep/domkeep/internal/syntax"
)

// CheckArg returns an error if arg cannot reach QEMU.
func CheckArg(arg string) error {
	if len(arg) > MaxArg {
		return fmt.Errorf("the argument is longer than the %d bytes that Linux passes; put the data in a file", MaxArg)
	}
	return syntax.CheckText(arg)
}

// CheckBreaks returns an error for an attribute's value with tabs or line ends, which libvirt turns
// into spaces when it reads its own dump. That does no harm between the tokens of JSON, so the value
// may be JSON, or that of a -fw_cfg option with JSON inline.
func CheckBreaks(value string) error {
	if !hasBreaks(value) || isJSON(value) {
		return nil
	}
	if e, err := ParseEntry(value); err == nil && isJSON(e.Data) && !hasBreaks(e.Name) {
		return nil
	}
	return errors.New("libvirt would turn its tabs and line ends into spaces when it next reads the domain; take them out, or put the data in a file")
}

func hasBreaks(text string) bool { return strings.ContainsAny(text, "\t\r\n") }

// isJSON reports whether text is an object or an array. A line with a number on it is hardly meant as JSON.
func isJSON(text string) bool {
	return strings.IndexAny(strings.TrimSpace(text), "{[") == 0 && json.Valid([]byte(text))
}

// End returns the argument that a new last option should follow, nil if there is
// none, or an error if the last option would take the new one for its value.
func End(options []Option) (*syntax.Node, error) {
	if len(options) == 0 {
		return nil, nil
	}
	last := options[len(options)-1]
	if last.Dangling() {
		return nil, fmt.Errorf("%s: %s lacks its value and would swallow the next argument; complete or remove it",
			locate.Path(last.Last()), last.Flag)
	}
	return last.Last(), nil
}

// SetProp sets the attribute that libvirt reads as local, which may have a prefix.
func SetProp(n *syntax.Node, local, value string) error {
	return n.EditAttrs([]syntax.Attr{{Name: n.PropName(local), Value: value}}, nil)
}

// ValidEnvName reports whether libvirt accepts name for a qemu:env.
func ValidEnvName(name string) bool {
	for i, c := range name {
		if letter := c == '_' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'; !letter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != ""
}

// Behaviors returns the values of qemu:deprecation.
func Behaviors() []string {
	return domain.Kind.Root().Child(libvirt.QEMU("deprecation")).Content().Attr("behavior").Texts()
}

// InDecimal returns the value of a qemu:property, in decimal if it is a hexadecimal number.
func InDecimal(kind, value string) string {
	number, ok := new(big.Int).SetString(value, 0)
	if ok && (kind == "signed" || kind == "unsigned") &&
		strings.HasPrefix(strings.ToLower(strings.TrimPrefix(value, "-")), "0x") {
		return number.String()
	}
	return value
}

// CheckProperty returns why libvirt would refuse a qemu:property of this type and value.
func CheckProperty(kind, value string) error {
	var valid bool
	switch kind {
	case "string":
		valid = true
	case "signed":
		_, err := strconv.ParseInt(syntax.Trim(value), 10, 64)
		valid = err == nil
	case "unsigned":
		_, valid = libvirt.Decimal.Number(value)
	case "bool":
		valid = value == "true" || value == "false"
	case "remove":
		valid = value == ""
	default:
		return errors.New("unknown property type; use string, signed, unsigned, bool or remove")
	}
	if !valid {
		return fmt.Errorf("the value does not suit the type %s; numbers are decimal, a bool is true or false, and remove takes no value", kind)
	}
	return nil
}

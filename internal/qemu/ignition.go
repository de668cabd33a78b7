package qemu

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

// CheckIgnition returns why Ignition would not take data for a config. The error does not quote it.
func CheckIgnition(data string) error {
	var config struct {
		Ignition struct{ Version string }
		Variant  json.RawMessage
	}
	switch err := json.Unmarshal([]byte(data), &config); {
	case strings.HasPrefix(data, "\x1f"): // The second byte of gzip's mark may not have survived as text.
		return errors.New("the Ignition config is gzipped, and Ignition does not unpack what it gets from fw_cfg; give the plain JSON")
	case err != nil && !json.Valid([]byte(data)):
		return errors.New("the Ignition config is not JSON; give the JSON that Butane writes, with its ignition.version")
	case config.Ignition.Version != "":
		return checkVersion(config.Ignition.Version)
	case config.Variant != nil:
		return errors.New("the config has no ignition.version, and looks like Butane's input; run it through Butane, and give what that writes")
	}
	return errors.New(`the config has no ignition.version, so Ignition fails at the first boot; add "ignition":{"version":"3.4.0"}`)
}

// CheckIgnitionVersion fails if an entry is an inline Ignition config that states a version which Ignition rejects.
func (e Entry) CheckIgnitionVersion() error {
	var config struct{ Ignition struct{ Version string } }
	if !IsIgnition(e.Name) || json.Unmarshal([]byte(e.Data), &config) != nil || config.Ignition.Version == "" {
		return nil //nolint:nilerr // Other data states no version.
	}
	return checkVersion(config.Ignition.Version)
}

// Ignition takes only the exact versions of its specifications, and of the experimental ones only the newest. Flatcar's
// also translates version 2. A specification that is experimental here may since have been
// released, so both forms pass.
var (
	knownVersion = regexp.MustCompile(`^(2\.[0-4]\.0|3\.[0-7]\.0|3\.7\.0-experimental)$`)
	laterVersion = regexp.MustCompile(`^3\.([89]|[1-9]\d)\.0(-experimental)?$`)
)

func checkVersion(version string) error {
	switch {
	case knownVersion.MatchString(version):
		return nil
	case laterVersion.MatchString(version):
		return errors.New("the config's ignition.version is later than any that domkeep knows, which is 3.7.0; " +
			"use an earlier one or, if the guest's Ignition reads it, give the config as a file")
	}
	return errors.New(`the config has an ignition.version that Ignition rejects at the first boot; give that of a stable specification in full, such as "3.4.0"`)
}

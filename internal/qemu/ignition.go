package qemu

import (
	"encoding/json"
	"errors"
	"strings"
)

// CheckIgnition returns why Ignition would not take data for a config. The error does not quote it.
func CheckIgnition(data string) error {
	var config struct {
		Ignition struct{ Version string }
		Variant  json.RawMessage
	}
	switch err := json.Unmarshal([]byte(data), &config); {
	case strings.HasPrefix(data, "\x1f"): // the second byte may not have survived as text
		return errors.New("the Ignition config is gzipped, and Ignition does not unpack what it gets from fw_cfg; give the plain JSON")
	case err != nil && !json.Valid([]byte(data)):
		return errors.New("the Ignition config is not JSON; give the JSON that Butane writes, with its ignition.version")
	case config.Ignition.Version != "":
		return nil
	case config.Variant != nil:
		return errors.New("the config has no ignition.version, and looks like Butane's input; run it through Butane, and give what that writes")
	}
	return errors.New(`the config has no ignition.version, so Ignition fails at the first boot; add "ignition":{"version":"3.4.0"}`)
}

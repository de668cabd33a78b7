package qemu

import (
	"strings"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/secret"
)

// harmlessKeys name things, places, kinds and amounts. Reports show their values, and mask those of other keys.
const harmlessKeys = "id|name|node-name|driver|qom-type|type|model|backend|mode|format|if|media|cache|aio|discard|detect-zeroes|werror|rerror|accel|policy|action|" +
	"file|filename|path|*-path|*file|dir|kernel|initrd|dtb|firmware|*script|helper|evdev|sysfsdev|rendernode|url|socket|gen_id|" +
	"bus|addr|host|port|slot|chassis|mac|ifname|br|net|dns|hostfwd|server|listen|hostname|domainname|" +
	"chardev|netdev|drive|memdev|memory-backend|audiodev|fsdev|tpmdev|rng|iothread|display|mount_tag|security_model|*-creds|keyid|" +
	"*size|*mem|*memory|*_mb|*-id|*_id|cpus|*nodes|order|once|base|clock|driftfix|splash|property|machine|guest|process|gl|grab_all|grab-toggle|" +
	"kernel*irqchip|*-version|vendor|product|lun|index|*.name|endpoint"

// HarmlessKey reports whether the plain value of an item may be shown. In -global and -set
// the key is the property, behind its last dot.
func HarmlessKey(key string) bool {
	return libvirt.MatchesAny(harmlessKeys, key[strings.LastIndexByte(key, '.')+1:])
}

// SecretKey reports whether an item holds a secret, however small. A key such as
// password-secret holds only the id of one.
func SecretKey(key string) bool {
	return secret.IsName(key) && !strings.HasSuffix(key, "-secret") && key != "keyid"
}

// HarmlessSMBIOS reports whether a field of -smbios describes the maker's product.
// cloud-init reads its seed from the serial number.
func HarmlessSMBIOS(key string) bool {
	return libvirt.MatchesAny("vendor|manufacturer|product|version|date|release|family|sku", key)
}

// HarmlessWord reports whether an item without a key may be shown: the driver, kind or file
// that a known option begins with, a CPU feature, or one of QEMU's switches.
func (o Option) HarmlessWord(word string, first bool) bool {
	if first {
		return flags[o.Name()].repeat > bare
	}
	return o.Name() == "-cpu" && secret.IsWord(strings.TrimLeft(word, "+-")) ||
		libvirt.MatchesAny("server|nowait|wait|readonly|snapshot|nodelay|telnet|ipv4|ipv6|share|prealloc|password|disable-ticketing|x-vga", word)
}

// ForHost reports whether an option gives the guest no hardware and changes none: it logs,
// debugs or confines QEMU, or makes a backend.
func (o Option) ForHost() bool {
	return libvirt.MatchesAny("-d|-D|-dfilter|-trace|-msg|-s|-S|-gdb|-qmp|-qmp-pretty|-mon|-monitor|-pidfile|-name|-sandbox|-run-with|-compat|-perfmap|-jitdump|"+
		"-overcommit|-mem-prealloc|-action|-no-reboot|-no-shutdown|-watchdog-action|-display|-vnc|-spice|-k|-add-fd|-iscsi|-seed|-boot|"+
		"-chardev|-netdev|-blockdev|-fsdev|-audiodev|-tpmdev|-object", o.Name())
}

package domain

import (
	"math/bits"
	"slices"
	"strconv"

	"github.com/domkeep/domkeep/internal/libvirt"
	"github.com/domkeep/domkeep/internal/syntax"
)

// displayElements are what a person sees, hears and types with. The attributes of <graphics> repeat its first <listen>.
var displayElements = []libvirt.Element{
	{
		Path:     "devices/graphics",
		Order:    libvirt.Ordered,
		Sole:     true,
		Class:    "type",
		Variant:  variant("type"),
		Keys:     keys{weak("@type")},
		Children: "listen channel image jpeg zlib playback streaming mouse clipboard filetransfer gl audio",
		Derived: []libvirt.Derivation{
			{Values: "@port @autoport @listen @socket listen",
				From: "@port @tlsPort @autoport @listen @socket listen"},
			// The expiry of a file's stand-in for a password would lock a real password out.
			{Values: "@passwdValidTo?@passwdValidTo=1970-*", From: "@passwd", Always: true},
		},
		Facts: []fact{
			{If: "/devices/video $machine!=pseries", Unseen: always},
			{Needs: "@type"},
			{At: "@*", Unseen: always},
			{At: "@address", AddedAtStart: "127.0.0.1|::1"},
			{At: "@autoport", Added: "yes"},
			{At: "@autoport", If: "@port", Added: "no"},
			{At: "@autoport", If: "/devices/graphics/@port=0", Added: "no"},
			{At: "@autoport", If: "@tlsPort", Added: "no"},
			{At: "@autoport", If: "@type!=vnc", Omitted: "no"},
			{At: "@autoport", If: "listen/@type=none|socket", Omitted: always},
			{At: "@autoport", If: "@socket", Omitted: always},
			{At: "@autoport", If: "@type=spice @port=-1 @tlsPort=-1", Dropped: "no", Becomes: "yes",
				Why: because("ports of -1 mean that it chooses them", "give the ports, or write autoport='yes'")},
			{At: "@connected", If: "!@passwd", Omitted: "keep"},
			{At: "@connected", If: "@type=vnc @passwd", Refused: "fail|disconnect",
				Why: because("VNC keeps its clients when the password changes", "write connected='keep'")},
			{At: "@defaultMode", Omitted: "any"},
			{At: "@fullscreen @p2p", Omitted: "no"},
			{At: "@listen", If: "/devices/graphics/listen/@address", Added: "{listen/@address}"},
			{At: "@listen", AddedAtStart: "127.0.0.1|::1", Governed: always},
			{At: "@listen", If: "listen/@type=network", AddedAtStart: always},
			{At: "@listen", If: "@type=spice !@autoport=yes !@port !@tlsPort", Dropped: always, Why: spiceWithoutPort},
			{At: "@listen", If: "listen/@address listen/@address!={@listen}", Refused: always,
				Why: because("it must be the address of the first <listen>", "keep one of the two")},
			{At: "@passwd", If: "@type=vnc", When: hasLongPassword, Refused: always,
				Why: because("a VNC password has at most 8 bytes", "shorten it")},
			{At: "@passwdValidTo @connected", If: "!@passwd", Dropped: always,
				Why: because("the display has no password", "add passwd, or remove it")},
			{At: "@port", Added: "-1", AddedAtStart: always, Omitted: "0", ReplacedAtStart: "-1"},
			{At: "@port @tlsPort", If: "@type!=spice", Omitted: "-1"},
			{At: "@port @tlsPort", If: "@port=-1 @tlsPort=-1", Omitted: "-1"},
			{At: "@port @tlsPort", If: "listen/@type=none|socket", Omitted: "-1"},
			{At: "@port @tlsPort", If: "@autoport=yes", Omitted: always, Replaced: always},
			{At: "@port @tlsPort", Replaced: "0", Becomes: "-1"},
			{At: "@port", If: "@autoport=yes @type=vnc", Redundant: "-1"},
			{At: "@port @tlsPort @websocket @listen", If: "listen/@type=none|socket", Dropped: always,
				Why: listensOtherwise},
			{At: "@port @websocket @listen", If: "@socket", Dropped: always, Why: listensOtherwise},
			{At: "@socket", If: "/devices/graphics/listen/@socket", Added: "{listen/@socket}"},
			{At: "@socket", AddedAtStart: always, Governed: always},
			{At: "@socket", Dropped: "*/qemu/domain-*/*.sock", Why: generatedSocket},
			{At: "@tlsPort @websocket", AddedAtStart: always, Omitted: "0", ReplacedAtStart: "-1"},
			{At: "*", Unseen: always},
			{At: "audio", Needs: "@id"},
			{At: "channel", Needs: "@name @mode"},
			{At: "channel/@name channel/@mode", If: "@mode=any", Omitted: always},
			{At: "clipboard", Needs: "@copypaste"},
			{At: "filetransfer", Needs: "@enable"},
			{At: "gl", If: "../@type=spice|sdl", Needs: "@enable"},
			{At: "image playback", Needs: "@compression"},
			{At: "listen", Added: always, Governed: always},
			{At: "listen", When: isSole, Redundant: always},
			{At: "listen", Needs: "@type"},
			{At: "listen", If: "@type=network", Needs: "@network"},
			{At: "listen/@address", If: "/devices/graphics/@listen", Added: "{../@listen}"},
			{At: "listen/@address", AddedAtStart: "127.0.0.1|::1", Governed: always},
			{At: "listen/@address", If: "@type=network", AddedAtStart: always},
			{At: "listen/@address", If: "../@autoport=yes", When: isSole, Redundant: "{../@listen}"},
			{At: "listen/@address", If: "../@socket", Dropped: always, Why: listensOtherwise},
			{At: "listen/@address", If: "@type=network", Dropped: always, Why: listensOtherwise},
			{At: "listen/@address",
				If:      "../listen/@type!=socket|none ../@type=spice !../@autoport=yes !../@port !../@tlsPort",
				Dropped: always, Why: spiceWithoutPort},
			{At: "listen/@listen", AddedAtStart: "127.0.0.1|::1"},
			{At: "listen/@socket", If: "/devices/graphics/@socket", Added: "{../@socket}"},
			{At: "listen/@socket", AddedAtStart: always, Governed: always},
			{At: "listen/@socket", Dropped: "*/qemu/domain-*/*.sock", Why: generatedSocket},
			{At: "listen/@type", Added: "address"},
			{At: "listen/@type", If: "/devices/graphics/@socket", Added: "socket"},
			{At: "listen/@type", If: "../@type=spice !/devices/graphics/@autoport=yes", Added: "none"},
			{At: "listen/@type", AddedAtStart: "socket"}, // unmeasured
			{At: "listen/@type", If: "../@type=vnc|spice ../@autoport=yes", When: isSole, Redundant: "address"},
			{At: "listen/@type", If: "../@socket", Dropped: "address", Becomes: "socket", Why: listensOtherwise},
			{At: "listen/@type",
				If:      "../listen/@type!=socket|none ../@type=spice !../@autoport=yes !../@port !../@tlsPort",
				Dropped: "address", Becomes: "none", Why: spiceWithoutPort},
			{At: "listen/@type", If: "@socket=*/qemu/domain-*/*.sock", Dropped: "socket", Becomes: "address",
				Why: generatedSocket},
			{At: "mouse streaming", Needs: "@mode"},
			// QEMU takes a password only if it was started with one, and none is ever taken from a running display.
			{At: "@passwd @passwdValidTo @connected", If: "@passwd", Live: libvirt.UpdateDevice},
		},
	},
	{Path: "graphics/listen", Order: libvirt.Ordered, Variant: variant("type")},
	{Path: "graphics/channel", Keys: keys{key("@name")}},
	{
		Path:     "devices/video",
		Alias:    "video",
		Children: "driver model alias acpi address",
		Facts: []fact{
			{If: "/devices/graphics !/devices/video", Added: always},
			{If: "$machine=q35|i440fx", Gets: "model/@type=cirrus"},
			{At: "address driver", If: "../model/@type=none", Dropped: always, Why: noSuchDevice},
			{At: "driver/@name", Unchecked: always},
			{At: "driver/@vgaconf", Omitted: "io", Unchecked: always},
			{At: "model", Added: always},
			{At: "model/@blob model/@edid", Unchecked: always},
			{At: "model/@device", Added: always, Unchecked: always},
			{At: "model/@heads", Added: "1", Omitted: "0"},
			{At: "model/@heads", If: "@type!=none|ramfb", Redundant: "1"},
			{At: "model/@heads", If: "@type!=none", Assumed: "1"},
			{At: "model/@primary", Added: "yes", Omitted: "no"},
			{At: "model/@primary", If: "!/devices/video/model/@primary=yes", Replaced: "no", Becomes: "yes"},
			{At: "model/@primary", When: isInSoleDevice, Redundant: "yes"},
			{At: "model/@primary", When: isSecondPrimary, Refused: "yes",
				Why: because("another video device is the primary one", "remove it from one of them")},
			{At: "model/@ram model/@vram", If: "@type=qxl", Default: "65536"},
			{At: "model/@ram model/@vram model/@vram64", Omitted: "0"},
			{At: "model/@type", If: "$machine=q35|i440fx|other", Added: "cirrus"},
			{At: "model/@type", If: "$machine=pseries|other", Added: "vga"},
			{At: "model/@type", If: "$machine!=q35|i440fx|pseries", Added: "virtio"},
			{At: "model/@type", When: isBesideVideo, Refused: "none",
				Why: because("a video model of none must be the only one", "remove one of them")},
			{At: "model/@vgamem", Added: "16384", Omitted: "0"},
			{At: "model/@vgamem", If: "@type=qxl", Redundant: "16384", Assumed: "16384"},
			{At: "model/@vram", If: "@type!=qxl", Added: "16384"},
			{At: "model/@vram", If: "@type=vga|cirrus|vmvga|bochs", Redundant: "16384", Assumed: "16384"},
			{At: "model/@vram model/@heads model/@primary model/@ram model/@vgamem", If: "@type=none", Dropped: always,
				Why: noSuchDevice},
			{At: "model/acceleration/@rendernode", Unseen: always},
			{At: "model/resolution", Unchecked: always},
			{At: "model/@ram model/@vram", Rounds: toPowerOfTwo,
				Why: because("it rounds video memory up to a power of two", "write a power of two")},
		},
	},
	{
		Path: "video/model",
		Derived: []libvirt.Derivation{
			{Values: "@ram @vram @vgamem @heads @device", From: "@type acceleration ../driver"},
		},
	},
	{
		Path:     "devices/audio",
		Variant:  variant("type", "input", "output"),
		Keys:     keys{key("@id")},
		Children: "input output",
		Facts: []fact{
			{If: "!/devices/audio", Added: always},
			{Redundant: always, Unseen: always},
			{Needs: "@id @type"},
			{At: "@id @type", When: isDefaultAudio, Redundant: always},
			{At: "@type", When: isDefaultBackend, Added: always},
			{At: "@type", If: "@type={../graphics/@type}", Added: "sdl|dbus"},
			{At: "@type", If: "!/devices/graphics/@type=spice", Refused: "spice", Why: needsSpice},
			{At: "*/@latency", Omitted: "0"},
			{At: "*/settings", If: "../@fixedSettings=yes", Added: always},
		},
	},
	{Path: "*/audio", Facts: []fact{{At: "@id", Added: "1"}}},
	{
		Path:     "devices/sound",
		Alias:    "sound",
		Children: "codec audio driver alias acpi address",
		Facts: []fact{
			{Needs: "@model"},
			{At: "@multichannel", Omitted: "no"},
			{At: "@multichannel", If: "@model!=usb", Dropped: "yes", Why: notForThisModel},
			{At: "@streams", Added: "2", Unchecked: always},
			{At: "@streams", If: "@model!=virtio", Dropped: always, Why: notForThisModel},
			{At: "audio", Unseen: always},
			{At: "audio", Needs: "@id"},
			{At: "codec driver", Unchecked: always},
			{At: "codec", Needs: "@type"},
			{At: "codec", If: "../@model!=ich6|ich9", Dropped: always, Why: notForThisModel},
			{At: "driver", If: "../@model!=virtio", Dropped: always, Why: notForThisModel},
		},
	},
	{Path: "sound/codec", Keys: keys{key("@type")}},
	{
		Path:     "devices/input",
		Order:    libvirt.OrderedIfUnaddressed,
		Class:    "type",
		Keys:     keys{common("@type @bus"), byAlias, key("source/@evdev"), key("source/@dev"), byPCIAddress},
		Alias:    "input",
		Children: "driver source alias acpi address",
		Facts: []fact{
			{If: "@bus=ps2|xen $machine=q35|i440fx|other", When: isFirstOfType, Added: always},
			// libvirt adds its own before it fills in the bus of a declared one.
			{If: "@bus=ps2 $machine=q35|i440fx", When: isDeclaredWithoutBus, Since: 9_01, Added: always},
			{If: "@bus=usb @type=keyboard $machine=pseries /devices/graphics", When: isFirstOfType, Added: always},
			{If: "@bus=usb @type=mouse $machine=pseries /devices/graphics !/devices/input/@type=tablet",
				When: isFirstOfType, Added: always},
			{If: "$machine=q35|i440fx !/features/ps2", Redundant: always},
			{If: "!@bus @type=mouse|keyboard", Unchecked: always},
			{Needs: "@type"},
			{If: "@type=passthrough source", Needs: "source/@evdev"},
			{If: "@type=evdev source", Needs: "source/@dev"},
			{At: "@bus", Added: "ps2|xen"},
			{At: "@bus", If: "@type=tablet", Added: "usb", Assumed: "usb"},
			{At: "@bus", If: "$machine!=q35|i440fx", Added: "usb|virtio"},
			{At: "@bus", If: "@type=passthrough", Added: "virtio"},
			{At: "@bus", If: "/devices/controller/@model=none", Refused: "usb", Why: usbIsOff},
			{At: "@bus", If: "@type=tablet", Refused: "ps2",
				Why: because("there is no PS/2 tablet", "use the bus usb or virtio")},
			{At: "@type", Added: "mouse|keyboard"},
			{At: "@type @bus", If: "$machine=q35|i440fx !/features/ps2", When: isAppendedInput, Redundant: always},
			{At: "address", When: isSoleUSBDevice, Redundant: always},
			{At: "address/@type address/@bus address/@port", When: isSoleUSBDevice, Redundant: always},
			{At: "source", Unseen: always},
		},
	},
}

var (
	spiceWithoutPort = because("a spice display without a port does not listen", "add autoport='yes'")
	listensOtherwise = because("the display listens in another way", "keep one way to listen")
	generatedSocket  = because("it takes the socket for one of its own from an earlier start, and listens on TCP",
		"write <listen type='socket'/> without a path")
	needsSpice      = because("it needs a spice display", "add <graphics type='spice'/>, or remove it")
	notForThisModel = because("this model has no such setting", "choose another model, or remove it")
)

func hasLongPassword(_, display *syntax.Node) bool {
	return len(display.Get("passwd")) > MaxVNCPassword
}

func isSecondPrimary(_, model *syntax.Node) bool {
	return follows(model.Parent(), func(earlier *syntax.Node) bool {
		return earlier.Is("video") && earlier.Child("model").Get("primary") == "yes"
	})
}

func isBesideVideo(dom, model *syntax.Node) bool {
	return hasChild(dom.Child("devices"),
		func(other *syntax.Node) bool { return other.Is("video") && other != model.Parent() })
}

func toPowerOfTwo(s libvirt.Setting) (string, bool) {
	size, ok := libvirt.Decimal.Number(s.Value)
	return strconv.FormatUint(1<<bits.Len64(size), 10), ok && bits.OnesCount64(size) > 1
}

// defaultAudio returns the type of <audio> that libvirt gives a domain without one, or "" if it adds none.
// The last display with a say decides (qemuDomainDefSuggestDefaultAudioBackend).
func defaultAudio(dom *syntax.Node) string {
	kind, displays := "", 0
	for device := range Devices(dom) {
		if !device.Is("graphics") {
			continue
		}
		displays++
		if backend, decides := map[string]string{"vnc": "none", "spice": "spice", "sdl": ""}[device.Get("type")]; decides {
			kind = backend
		}
	}
	if displays == 0 {
		return "none"
	}
	return kind
}

func isDefaultBackend(_, audio *syntax.Node) bool {
	return audio.Get("type") == defaultAudio(audio.Root())
}

// isDefaultAudio reports whether an <audio> is just what libvirt would add, and no device names it.
func isDefaultAudio(dom, audio *syntax.Node) bool {
	devices := audio.Parent()
	named := devices.Child("sound").Child("audio") != nil || devices.Child("graphics").Child("audio") != nil
	return isSole(dom, audio) && audio.First() == nil && spelled(audio) == "id=1 type="+defaultAudio(dom) && !named
}

func isFirstOfType(_, input *syntax.Node) bool {
	return !follows(input, func(earlier *syntax.Node) bool {
		return earlier.Is("input") && earlier.Get("type") == input.Get("type") && earlier.Get("bus") == input.Get("bus")
	})
}

func isDeclaredWithoutBus(dom, input *syntax.Node) bool {
	return slices.ContainsFunc(slices.Collect(Devices(dom)), func(declared *syntax.Node) bool {
		return declared.Is("input") && declared.Get("type") == input.Get("type") && declared.Get("bus") == ""
	})
}

// isAppendedInput reports whether an input and all that follow it are as libvirt would add them.
// It puts its mouse and its keyboard last, and the order of the inputs is part of the guest's ABI.
func isAppendedInput(_, n *syntax.Node) bool {
	var rest []string
	for ; n != nil; n = n.Next() {
		if !n.Is("input") {
			continue
		}
		if n.First() != nil || n.HasComments() {
			return false
		}
		rest = append(rest, spelled(n))
	}
	added := []string{"bus=ps2 type=mouse", "bus=ps2 type=keyboard"}
	return slices.Equal(rest, added) || slices.Equal(rest, added[1:])
}

func isSoleUSBDevice(_, address *syntax.Node) bool {
	own := deviceOf(address)
	return spelled(address) == "bus=0 port=1 type=usb" &&
		!hasChild(own.Parent(), func(other *syntax.Node) bool { return other != own && OnUSB(other) })
}

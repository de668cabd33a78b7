package change

// Why is the reason for which a change is made.
type Why string

// The values of Why.
const (
	Declared  Why = "declared"  // the desired domain says so, and the previous one did not
	Reverted  Why = "reverted"  // the live domain has departed from what was declared already
	Retracted Why = "retracted" // the previous domain declared it, and the desired one does not
	Derived   Why = "derived"   // it follows from another change
	Pruned    Why = "pruned"    // nobody declares it
)

// Harm is what a change can cost a guest.
type Harm string

// The values of Harm.
const (
	Data      Harm = "data"      // a disk, a TPM or the NVRAM goes, or gets another image
	Identity  Harm = "identity"  // a MAC gives way to one that libvirt invents
	Exposure  Harm = "exposure"  // a display loses its password
	Wholesale Harm = "wholesale" // a VM loses all its disks
	Clash     Harm = "clash"     // it takes what is another writer's, another owner's or another VM's
)

// Verdict says what becomes of a change that can do harm.
type Verdict uint8

// The values of Verdict.
const (
	Meant   Verdict = iota // written, since the history shows that the author asked for it
	Written                // written without such evidence, as between files or when forced, and so a loss
	Held                   // not written
)

// Risk is the harm that one or several changes can do together.
type Risk struct {
	Harm    Harm
	Verdict Verdict
	// Cause and Remedy are for a person, and hold no secret. The remedy is the way out that keeps the VM as it is.
	Cause, Remedy string
	// Force is an XPath in the live or the desired domain. To force that is the other way out.
	Force string
}

package tenure

import "time"

// maxBareRenewals bounds the renewals behind one entry. Raft's main loop blocks once 128
// entries wait to apply, and could then neither commit nor step down.
const maxBareRenewals = 100

// A Renewer extends the leader lease during one commit.
//
// Usually the entry applies quickly, and Done extends the lease. But Raft answers a proposer
// only once the entry has applied, and the store may be slow. So the driver also calls Step
// meanwhile. A renewal counts as soon as it is committed, and the Renewer then asks for
// further ones without a batch, so that keys with range leases are still served.
//
// A renewal counts from a time before it was proposed, so the Renewer must know which
// renewal it sees committed. It asks for one only after the last has been stored. The driver
// must likewise wait for all of them to apply or fail before it begins the next commit.
type Renewer struct {
	lease *Lease
	// first is when the entry itself was proposed, and began when the latest renewal was.
	first, began time.Duration
	// before is the index of the last renewal that was stored before the latest.
	before uint64
	// renewAt is when to ask for the next renewal, or 0 while the latest is not committed.
	renewAt  time.Duration
	proposed int
}

// NewRenewer is called just before an entry is proposed. stored is the Book's LatestRenewal.
func NewRenewer(lease *Lease, now time.Duration, stored uint64) Renewer {
	return Renewer{lease: lease, first: now, began: now, before: stored}
}

// Step reports whether the driver should now propose a renewal without a batch. stored is the
// Book's LatestRenewal, and committed says whether that entry is committed in the tenure's term.
func (r *Renewer) Step(now time.Duration, stored uint64, committed bool) (renew bool) {
	if r.renewAt == 0 {
		if stored == r.before || !committed {
			return false
		}
		r.lease.Renewed(r.began)
		// An entry that was only slow to commit is about to apply, and must not wait for another.
		r.before, r.renewAt = stored, max(r.began+r.lease.length()/4, now+r.lease.length()/16)
	}
	if now < r.renewAt || r.proposed == maxBareRenewals {
		return false
	}
	r.began, r.renewAt = now, 0
	r.proposed++
	return true
}

// Done is called once the entry has applied in its own term.
func (r *Renewer) Done() { r.lease.Renewed(r.first) }

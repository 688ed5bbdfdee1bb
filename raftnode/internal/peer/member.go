package peer

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"sync"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/site"
)

// A Member is a node as the cluster lists it. The JSON is on disk as well as on the wire.
type Member struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Peer string `json:"peer"`
	// Standby means that the member has the log but never votes. A node is a standby for life, or never.
	Standby bool `json:"standby,omitempty"`
}

// Encode returns the text that raft stores as the member's address. The name and the real address thus travel with
// Raft's configuration, and are known before any entry is applied.
func (m Member) Encode() string {
	text, _ := json.Marshal(m) // strings always encode
	return string(text)
}

// DecodeMember returns the member that raft lists under an ID and an address.
func DecodeMember(id, encoded string) Member {
	m := Member{ID: id}
	_ = json.Unmarshal([]byte(encoded), &m) // without a name and address, the ID still serves
	return m
}

// ClusterID derives a cluster's ID from its founders' random ones. Two inits
// over the same nodes therefore found the same cluster.
//
// The ID of a cluster that is founded with a site ends in that site. So the founders agree on the site or found nothing,
// and whichever member leads first knows the site before it serves.
func ClusterID(founders []Member, home site.Site) string {
	sum := sha256.New()
	for _, m := range founders {
		sum.Write([]byte(m.ID))
	}
	id := hex.EncodeToString(sum.Sum(nil)[:8])
	if home != site.None {
		id += siteInID + home.String()
	}
	return id
}

const siteInID = "-site"

// FoundingSite returns the site that a cluster was founded with. The store has the site of a cluster that took one later,
// or through a restore.
func FoundingSite(cluster string) site.Site {
	_, number, _ := strings.Cut(cluster, siteInID)
	home, _ := site.Parse(number)
	return home
}

// LeastFormat is the oldest data format that may serve a cluster. An older one would ignore its site.
func LeastFormat(cluster string) dataformat.Version {
	if FoundingSite(cluster) != site.None {
		return dataformat.V3
	}
	return dataformat.V1
}

// An AddressBook has the names and addresses that members have announced since this node started. They override Raft's
// configuration, so members can move without a quorum. The zero value is empty.
type AddressBook struct {
	members sync.Map // of Member, by ID
}

// Learn takes note of a member's present name and address.
func (b *AddressBook) Learn(m Member) { b.members.Store(m.ID, m) }

// LookUp returns the name and address that the member with an ID last announced.
func (b *AddressBook) LookUp(id string) (Member, bool) {
	value, _ := b.members.Load(id)
	m, ok := value.(Member)
	return m, ok
}

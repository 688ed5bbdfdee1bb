package peer

// A DiskState is a member's room on disk. A member that cannot measure its disk reports the zero value.
type DiskState struct {
	FreeBytes int64 `json:"free_bytes"`
	// Short means that the disk has no room for a larger store.
	Short bool `json:"short,omitempty"`
}

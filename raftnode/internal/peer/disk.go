package peer

// A DiskState is a member's room on disk. A member that cannot measure its disk reports the zero value.
type DiskState struct {
	FreeBytes int64 `json:"free_bytes"`
	// StoreBytes is the size of the member's store, and MaxStoreBytes the size that the disk has room for.
	StoreBytes    int64 `json:"store_bytes,omitempty"`
	MaxStoreBytes int64 `json:"max_store_bytes,omitempty"`
	// Short means that the disk has no room for a larger store.
	Short bool `json:"short,omitempty"`
	// The rest are this member's limits for a pipeline.Room.
	MaxGrownBytes  int64 `json:"max_grown_bytes,omitempty"`
	MaxLoggedBytes int64 `json:"max_logged_bytes,omitempty"`
	MaxCallBytes   int64 `json:"max_call_bytes,omitempty"`
}

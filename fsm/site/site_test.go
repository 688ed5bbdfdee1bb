package site

import "testing"

func TestSharesAreApartAndExactInJavaScript(t *testing.T) {
	for n := range int64(Count) {
		s := Numbered(n)
		share := s.Share()
		if n > 0 && (share.Origin != n*100_000_000_000_000 || share.Origin != Numbered(n-1).Share().Last+1) {
			t.Errorf("site %d counts up from %d", n, share.Origin)
		}
		if Owning(share.Origin) != s || Owning(share.Last) != s || Owning(share.Last+1) == s || share.Last >= 1<<53 {
			t.Errorf("site %d has the share %v, of which Owning disagrees or JavaScript rounds the end", n, share)
		}
	}
}

func TestEachWorkerBelongsToOneSite(t *testing.T) {
	for bits := range 11 {
		highest := int64(1)<<bits - 1
		for worker := range highest + 1 {
			owners := 0
			for n := range int64(Count) {
				s := Numbered(n)
				if s.HasWorker(worker, highest) {
					owners++
				}
				if s.MayLease(worker, highest) && highest-worker < Count {
					t.Errorf("site %d may lease worker %d of %d, which is a site's own", n, worker, highest)
				}
			}
			if owners != 1 {
				t.Errorf("worker %d of %d belongs to %d sites", worker, highest, owners)
			}
		}
	}
}

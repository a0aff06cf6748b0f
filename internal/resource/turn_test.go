package resource

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestTurnsAreFairInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, end := NewQueue(1), time.Now().Add(10*time.Second)
		var had [2]time.Duration
		var users sync.WaitGroup
		for i, turn := range []time.Duration{time.Millisecond, 20 * time.Millisecond} {
			users.Go(func() {
				for a := new(Account); time.Now().Before(end); had[i] += turn {
					q.Wait(a)
					time.Sleep(turn)
					q.Done(a)
					time.Sleep(100 * time.Microsecond) // to write
				}
			})
		}
		users.Wait()
		if min(had[0], had[1]) < 4*time.Second {
			t.Errorf("of ten seconds, the users with short and with long turns had %v", had)
		}
	})
}

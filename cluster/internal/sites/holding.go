package sites

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
)

// holding is some of a site's logs, as they were when their fingerprint was taken.
type holding struct {
	logs, fingerprint string
	server            *fleet.SiteServer
	used              time.Time
}

var errChanged = errors.New("its logs changed during the fit, or its workers do not see the same ones")

// hold returns the server of the logs that a question is on.
func (s *site) hold(q question) *fleet.SiteServer {
	const longestIdle, mostHeld = 5 * time.Minute, 3
	s.mutex.Lock()
	defer s.mutex.Unlock()
	at := slices.IndexFunc(s.held, func(h *holding) bool { return h.logs == q.Logs && h.fingerprint == q.Fingerprint })
	if at >= 0 {
		s.held[at].used = time.Now()
		return s.held[at].server
	}
	s.held = slices.DeleteFunc(s.held, func(h *holding) bool {
		return h.logs == q.Logs || time.Since(h.used) > longestIdle
	})
	slices.SortFunc(s.held, func(a, b *holding) int { return b.used.Compare(a.used) })
	server := fleet.NewSiteServer(func() (datasets.Source, error) {
		files, fingerprint, err := s.open(q.Logs)
		if err == nil && fingerprint != q.Fingerprint {
			err = errChanged
		}
		return files, err
	})
	s.held = append(slices.Delete(s.held, min(len(s.held), mostHeld-1), len(s.held)),
		&holding{q.Logs, q.Fingerprint, server, time.Now()})
	return server
}

// open returns the files that a question names, if the worker may read them, and their fingerprint.
func (s *site) open(logs string) (files datasets.Files, fingerprint string, err error) {
	if err := json.Unmarshal([]byte(logs), &files); err != nil {
		return files, "", err
	}
	if err := s.confine(files); err != nil {
		return files, "", err
	}
	fingerprint, err = fingerprintOf(files)
	return files, fingerprint, err
}

// fingerprintOf hashes the files themselves, since their sums are not the same on every processor.
func fingerprintOf(files datasets.Files) (string, error) {
	paths, err := files.List()
	if err != nil {
		return "", err
	}
	if files.Manifest != "" {
		paths = append(paths, files.Manifest)
	}
	hash := sha256.New()
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		size, err := io.Copy(hash, file)
		fmt.Fprintln(hash, path, size)
		if errors.Join(err, file.Close()) != nil {
			return "", fmt.Errorf("%s: cannot be read to its end", path)
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil)), nil
}

package plan

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
)

const (
	// maxLabel keeps a mark within the 256 characters of a tag value.
	// https://learn.microsoft.com/azure/azure-resource-manager/management/tag-resources#limitations
	maxLabel = 128

	// maxUserData is the most that a machine can hold, in bytes.
	// https://learn.microsoft.com/azure/virtual-machines/user-data
	maxUserData = 64 << 10
)

// Label returns a revision as marks hold it: without surrounding space, and as a digest if it is
// long or not plain ASCII. A label is its own label.
func Label(revision string) string {
	revision = strings.TrimSpace(revision)
	if len(revision) <= maxLabel && !strings.ContainsFunc(revision, func(r rune) bool { return r < ' ' || r > '~' }) {
		return revision
	}
	// A checkout on Windows must not look like a new revision.
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.ReplaceAll(revision, "\r\n", "\n"))))
}

// UserData returns base64 text in one spelling: padded, and without line breaks.
func UserData(text string) (string, error) {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(text), ""), "="))
	switch {
	case err != nil:
		return "", errors.New("it is not base64: wrap it in base64encode(), or read it with filebase64()")
	case len(data) == 0:
		return "", errors.New("it is empty: leave the member out instead")
	case len(data) > maxUserData:
		return "", errors.New("it is over Azure's limit of 64 KiB")
	}
	return base64.StdEncoding.EncodeToString(data), nil
}

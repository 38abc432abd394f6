package provider_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
)

func TestExamplesValidate(t *testing.T) {
	t.Parallel()
	acctest.NeedPeers(t)
	const root = "../../examples"
	folders := map[string]bool{}
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".tf" {
			folders[filepath.Dir(path)] = true
		}
		return err
	})
	if err != nil || len(folders) == 0 {
		t.Fatalf("found no example: %v", err)
	}
	hasIdentity := acctest.HasIdentity(t)
	for folder := range folders {
		t.Run(strings.TrimPrefix(folder, root+"/"), func(t *testing.T) {
			t.Parallel()
			tf := acctest.New(t)
			if err := os.CopyFS(tf.Dir, os.DirFS(folder)); err != nil {
				t.Fatal(err)
			}
			files, _ := filepath.Glob(filepath.Join(folder, "*.tf"))
			for _, file := range files {
				switch name := filepath.Base(file); {
				case strings.Contains(tf.Read(name), "required_providers"):
					tf.File("versions.tf", "")
				case name == "import-by-identity.tf" && !hasIdentity:
					tf.File(name, "")
				}
			}
			tf.Exits(0, "validate").Omits("Warning:")
		})
	}
}

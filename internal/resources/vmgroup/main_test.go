package vmgroup_test

import (
	"testing"

	"github.com/inorder/terraform-provider-inorder/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

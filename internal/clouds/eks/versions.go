package eks

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/poolguard/poolguard/internal/clouds/cloudkit"
	"github.com/poolguard/poolguard/internal/model"
)

// supportedVersions holds those that EKS offers, and those of them that are in standard support.
type supportedVersions struct {
	offered, standard []model.Version
	described         []types.ClusterVersionInformation
}

func (r *region) supported() cloudkit.Lookup[string, supportedVersions] {
	return cloudkit.Lookup[string, supportedVersions]{Key: r.name, Fetch: func(ctx context.Context) (supportedVersions, error) {
		versions, err := r.describeVersions(ctx)
		err = cmp.Or(err, cloudkit.Fields{"a supported version": versions.offered != nil}.Require("the list"))
		return versions, r.explain("list EKS versions", "eks:DescribeClusterVersions", err)
	}}
}

func (r *region) describeVersions(ctx context.Context) (versions supportedVersions, err error) {
	all, err := collect(func(token *string) (page[types.ClusterVersionInformation], error) {
		out, err := r.eks.DescribeClusterVersions(ctx, &sdk.DescribeClusterVersionsInput{NextToken: token})
		if err != nil {
			return page[types.ClusterVersionInformation]{}, err
		}
		return page[types.ClusterVersionInformation]{items: out.ClusterVersions, next: out.NextToken}, nil
	})
	versions.described = all
	for _, info := range all {
		versions.add(model.Version(aws.ToString(info.ClusterVersion)), info.VersionStatus)
	}
	return versions, err
}

// add leaves out a version whose status we do not know. A reply without any status lists only supported versions.
func (s *supportedVersions) add(version model.Version, status types.VersionStatus) {
	switch status {
	case types.VersionStatusStandardSupport, "":
		s.offered = append(s.offered, version)
		s.standard = append(s.standard, version)
	case types.VersionStatusExtendedSupport:
		s.offered = append(s.offered, version)
	}
}

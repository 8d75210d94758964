# Both providers are set up to contact nothing: plans run with -refresh=false.

terraform {
  required_providers {
    aws    = { source = "registry.terraform.io/hashicorp/aws" }
    google = { source = "registry.terraform.io/hashicorp/google" }
  }
}

provider "aws" {
  region                      = "eu-west-1"
  access_key                  = "test"
  secret_key                  = "test"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
}

provider "google" {
  project      = "acme"
  access_token = "test"
}

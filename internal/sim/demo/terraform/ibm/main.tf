terraform {
  required_providers {
    ibm = { source = "IBM-Cloud/ibm" }
  }
}

resource "ibm_container_vpc_worker_pool" "ledger" {
  cluster          = "bank"
  worker_pool_name = "ledger"
  flavor           = "bx2.4x16"
  vpc_id           = "r010-5e0c7a14"
  worker_count     = 1

  zones {
    name      = "eu-de-1"
    subnet_id = "02b7-1f6d"
  }

  zones {
    name      = "eu-de-2"
    subnet_id = "02c7-8a3e"
  }
}

resource "ibm_container_worker_pool" "batch" {
  cluster          = "legacy"
  worker_pool_name = "batch"
  machine_type     = "b3c.4x16"
  size_per_zone    = 2
}

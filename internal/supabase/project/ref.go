package project

// Ref is the reference of the one hosted project that a trial can have. It never changes, so that a prompt can name it.
const Ref = "trialprojectqzvhkmtr"

// LinkFile is the file in a supabase folder that holds the reference of the project that the CLI is linked to.
const LinkFile = ".temp/project-ref"

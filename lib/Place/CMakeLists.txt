add_subdirectory(Search)

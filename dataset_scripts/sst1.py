"""Export the five-class Stanford Sentiment Treebank as Parquet files with a dataset card.

python dataset_scripts/sst1.py --output-dir DIR [--push-to-hub REPO_ID]
"""

from hf_lld.cli.dataset_script import main

if __name__ == "__main__":
    raise SystemExit(main("sst1"))

"""Each of these modules reads and corrects the exports of one annotation tool."""
